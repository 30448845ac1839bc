/* The program that makes a compile process of a shared library: launcher LIBRARY OFFSET
 *
 * It loads the library, and calls the function at that offset from its start. The library has this
 * program within it, so there is no second file to install or to find.
 */

#include <dlfcn.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>

int
main(int argc, char **argv)
{
   if (argc != 3)
      return EXIT_FAILURE;

   struct link_map *map;
   Dl_info library;
   void *handle = dlopen(argv[1], RTLD_LAZY);
   if (!handle || dlinfo(handle, RTLD_DI_LINKMAP, &map) || !dladdr(map->l_ld, &library)) {
      fprintf(stderr, "%s\n", dlerror());
      return EXIT_FAILURE;
   }

   void (*serve)(void) = (void *)((char *)library.dli_fbase + strtoul(argv[2], NULL, 10));
   serve();
   return EXIT_FAILURE;
}
