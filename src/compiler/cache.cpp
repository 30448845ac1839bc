/* Opening Mesa's disk cache, under a name that changes with any code that has a part in its
 * entries.
 */

#include <sys/stat.h>

#include <LLVMSPIRVLib/LLVMSPIRVLib.h>
#include <clang/Basic/Version.h>
#include <llvm-c/Core.h>
#include <spirv-tools/libspirv.h>
#include <spirv-tools/linker.hpp>

#include "libclc_config.h"
#include "pipe/p_screen.h"
#include "trefoil/compiler.h"
#include "util/disk_cache.h"
#include "util/mesa-blake3.h"

#ifdef ENABLE_SHADER_CACHE

using read_spirv = bool(llvm::LLVMContext &, std::istream &, llvm::Module *&, std::string &);
using link_spirv = spv_result_t(const spvtools::Context &,
                                const std::vector<std::vector<uint32_t>> &, std::vector<uint32_t> *,
                                const spvtools::LinkerOptions &);

/* A function of each library. Trefoil's own also holds NIR, the drivers and a static libclc. */
static bool
hash_libraries(blake3_hasher *hasher)
{
   void *const functions[] = {
      (void *)trefoil_disk_cache_create,
      (void *)clang::getClangFullVersion,
      (void *)LLVMContextCreate,
      (void *)static_cast<read_spirv *>(llvm::readSpirv),
      (void *)spvBinaryParse,
      (void *)static_cast<link_spirv *>(spvtools::Link),
   };
   for (void *function : functions) {
      if (!disk_cache_get_function_identifier(function, hasher))
         return false;
   }
   return true;
}

static void
hash_libclc_files(blake3_hasher *hasher)
{
   for (const char *path :
        {TREFOIL_LIBCLC_DIR "/spirv-mesa3d-.spv", TREFOIL_LIBCLC_DIR "/spirv64-mesa3d-.spv"}) {
      struct stat file = {};
      stat(path, &file);
      _mesa_blake3_update(hasher, &file.st_size, sizeof(file.st_size));
      _mesa_blake3_update(hasher, &file.st_mtim, sizeof(file.st_mtim));
   }
}

#endif

/* A driver names its own cache after the flags that change its NIR options and its finalize_nir. */
void
trefoil_disk_cache_driver_key(pipe_screen *screen, uint8_t key[TREFOIL_DRIVER_KEY_SIZE])
{
   static_assert(TREFOIL_DRIVER_KEY_SIZE >= sizeof(cache_key));
   if (!screen->get_disk_shader_cache)
      return;
   if (disk_cache *cache = screen->get_disk_shader_cache(screen))
      disk_cache_compute_key(cache, "", 0, key);
}

disk_cache *
trefoil_disk_cache_create(const void *target, size_t target_size)
{
#ifdef ENABLE_SHADER_CACHE
   // With the one, passes are to be seen running. With the other, no result is fit to keep.
   if (getenv("NIR_DEBUG") || getenv("NIR_SKIP"))
      return nullptr;

   blake3_hasher hasher;
   _mesa_blake3_init(&hasher);
   if (!hash_libraries(&hasher))
      return nullptr;
   hash_libclc_files(&hasher);
   _mesa_blake3_update(&hasher, target, target_size);

   blake3_hash hash;
   char name[BLAKE3_HEX_LEN];
   _mesa_blake3_final(&hasher, hash);
   _mesa_blake3_format(name, hash);
   return disk_cache_create("trefoil", name, 0);
#else
   return nullptr;
#endif
}
