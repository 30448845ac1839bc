/* From a shader's code to the NIR that create_compute_state takes. */

#include "nir.h"
#include "nir_serialize.h"
#include "pipe/p_screen.h"
#include "trefoil/gallium.h"
#include "util/blob.h"

nir_shader *
trefoil_nir_deserialize(const struct pipe_screen *screen, const void *data, size_t size,
                        uint32_t shared_size)
{
   struct blob_reader reader;
   blob_reader_init(&reader, data, size);
   nir_shader *nir = nir_deserialize(NULL, screen->nir_options[MESA_SHADER_COMPUTE], &reader);
   if (nir && shared_size > nir->info.shared_size) {
      nir->info.shared_size = shared_size;
      nir->info.cs.has_variable_shared_mem = false;
   }
   return nir;
}
