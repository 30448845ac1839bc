/* What makes a compile process of an executable that has Trefoil linked in, such as the command.
 *
 * Such executables are linked with --wrap=main, so they start here.
 */

#include <string.h>

#include "trefoil/compiler.h"

/* A shared library has no main, and some tests have none of Trefoil's Rust. */
int __real_main(int argc, char **argv, char **environment) __attribute__((weak));
void trefoil_serve_compiles(void) __attribute__((weak));

int __wrap_main(int argc, char **argv, char **environment);

static bool is_in_executable;

int
__wrap_main(int argc, char **argv, char **environment)
{
   if (argc == 2 && strcmp(argv[1], TREFOIL_COMPILE_PROCESS_OPTION) == 0 && trefoil_serve_compiles)
      trefoil_serve_compiles();

   is_in_executable = true;
   return __real_main(argc, argv, environment);
}

bool
trefoil_is_in_executable(void)
{
   return is_in_executable;
}
