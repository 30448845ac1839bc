/* Opening Mesa's disk cache. */

#include "trefoil/compiler.h"
#include "util/disk_cache.h"
#include "util/mesa-blake3.h"

struct disk_cache *
trefoil_disk_cache_create(const char *device)
{
#ifdef ENABLE_SHADER_CACHE
   blake3_hasher hasher;
   blake3_hash build;
   char name[BLAKE3_HEX_LEN];

   _mesa_blake3_init(&hasher);
   if (!disk_cache_get_function_identifier(trefoil_disk_cache_create, &hasher))
      return NULL;
   _mesa_blake3_final(&hasher, build);
   _mesa_blake3_format(name, build);
   return disk_cache_create(device, name, 0);
#else
   return NULL;
#endif
}
