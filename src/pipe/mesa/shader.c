/* A shader's code: serialised NIR, and then a checksum.
 *
 * nir_deserialize trusts its input, and safe Rust can put any bytes in a Shader. The checksum also
 * covers this build and the device, since NIR from another is no safer than noise.
 */

#include "nir.h"
#include "nir_serialize.h"
#include "pipe/p_screen.h"
#include "trefoil/gallium.h"
#include "util/blob.h"
#include "util/disk_cache.h"
#include "util/mesa-blake3.h"
#include "util/u_call_once.h"

static blake3_hasher build_hasher;

static void
hash_build(void)
{
   _mesa_blake3_init(&build_hasher);
   disk_cache_get_function_identifier(hash_build, &build_hasher);
}

static void
checksum(struct pipe_screen *screen, const void *data, size_t size, blake3_hash out)
{
   static util_once_flag once = UTIL_ONCE_FLAG_INIT;
   util_call_once(&once, hash_build);

   blake3_hasher hasher = build_hasher;
   const char *device = screen->get_name(screen);
   _mesa_blake3_update(&hasher, device, strlen(device) + 1);
   _mesa_blake3_update(&hasher, data, size);
   _mesa_blake3_final(&hasher, out);
}

void *
trefoil_nir_serialize(struct pipe_screen *screen, const nir_shader *nir, size_t *size)
{
   struct blob blob;
   blob_init(&blob);
   nir_serialize(&blob, nir, false);

   blake3_hash sum;
   checksum(screen, blob.data, blob.size, sum);
   blob_write_bytes(&blob, sum, sizeof(sum));

   void *code = NULL;
   if (blob.out_of_memory)
      blob_finish(&blob);
   else
      blob_finish_get_buffer(&blob, &code, size);
   return code;
}

nir_shader *
trefoil_nir_deserialize(struct pipe_screen *screen, const void *code, size_t size,
                        uint32_t shared_size)
{
   blake3_hash sum;
   if (size < sizeof(sum))
      return NULL;

   const size_t nir_size = size - sizeof(sum);
   checksum(screen, code, nir_size, sum);
   if (memcmp(sum, (const uint8_t *)code + nir_size, sizeof(sum)) != 0)
      return NULL;

   struct blob_reader reader;
   blob_reader_init(&reader, code, nir_size);
   nir_shader *nir = nir_deserialize(NULL, screen->nir_options[MESA_SHADER_COMPUTE], &reader);
   if (shared_size > nir->info.shared_size) {
      nir->info.shared_size = shared_size;
      nir->info.cs.has_variable_shared_mem = false;
   }
   return nir;
}
