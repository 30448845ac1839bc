/* Opening Mesa's disk cache, under a name that changes with any code that has a part in its
 * entries.
 */

#include <dlfcn.h>
#include <stdio.h>
#include <sys/stat.h>

#include "pipe/p_screen.h"
#include "toolchain_config.h"
#include "trefoil/compiler.h"
#include "util/disk_cache.h"
#include "util/mesa-blake3.h"

#ifdef ENABLE_SHADER_CACHE

static void
hash_file(blake3_hasher *hasher, const char *directory, const char *name)
{
   char path[PATH_MAX];
   struct stat file;
   if (snprintf(path, sizeof(path), "%s/%s", directory, name) < sizeof(path) &&
       stat(path, &file) == 0) {
      _mesa_blake3_update(hasher, &file.st_size, sizeof(file.st_size));
      _mesa_blake3_update(hasher, &file.st_mtim, sizeof(file.st_mtim));
   }
}

static void
hash_libraries_in(blake3_hasher *hasher, const char *directory)
{
   for (const char *const *name = trefoil_clc_libraries; *name; name++)
      hash_file(hasher, directory, *name);
}

/* The toolchain is not loaded, so it is known by its files, wherever the loader may find them. */
static bool
hash_toolchain(blake3_hasher *hasher)
{
   hash_file(hasher, TREFOIL_LIBCLC_DIR, "spirv-mesa3d-.spv");
   hash_file(hasher, TREFOIL_LIBCLC_DIR, "spirv64-mesa3d-.spv");
   hash_libraries_in(hasher, TREFOIL_LLVM_DIR);
   hash_libraries_in(hasher, TREFOIL_TRANSLATOR_DIR);

#ifdef __GLIBC__
   Dl_info symbol;
   Dl_serinfo size;
   void *own;
   if (!dladdr1(hash_toolchain, &symbol, &own, RTLD_DL_LINKMAP) ||
       dlinfo(own, RTLD_DI_SERINFOSIZE, &size) != 0)
      return false;

   Dl_serinfo *search = alloca(size.dls_size);
   *search = size;
   if (dlinfo(own, RTLD_DI_SERINFO, search) != 0)
      return false;
   for (unsigned i = 0; i < search->dls_cnt; i++)
      hash_libraries_in(hasher, search->dls_serpath[i].dls_name);
#endif
   return true;
}

#endif

/* A driver names its own cache after the flags that change its NIR options and its finalize_nir. */
void
trefoil_disk_cache_driver_key(struct pipe_screen *screen, uint8_t key[TREFOIL_DRIVER_KEY_SIZE])
{
   static_assert(TREFOIL_DRIVER_KEY_SIZE >= sizeof(cache_key), "the key must fit");
   if (!screen->get_disk_shader_cache)
      return;
   struct disk_cache *cache = screen->get_disk_shader_cache(screen);
   if (cache)
      disk_cache_compute_key(cache, "", 0, key);
}

struct disk_cache *
trefoil_disk_cache_create(const void *target, size_t target_size)
{
#ifdef ENABLE_SHADER_CACHE
   /* With the one, passes are to be seen running. With the other, no result is fit to keep. */
   if (getenv("NIR_DEBUG") || getenv("NIR_SKIP"))
      return NULL;

   blake3_hasher hasher;
   _mesa_blake3_init(&hasher);
   /* Trefoil's own binary also holds NIR, the drivers and a static libclc. */
   if (!disk_cache_get_function_identifier(trefoil_disk_cache_create, &hasher) ||
       !hash_toolchain(&hasher))
      return NULL;
   _mesa_blake3_update(&hasher, target, target_size);

   blake3_hash hash;
   char name[BLAKE3_HEX_LEN];
   _mesa_blake3_final(&hasher, hash);
   _mesa_blake3_format(name, hash);
   return disk_cache_create("trefoil", name, 0);
#else
   return NULL;
#endif
}
