/* In OpenCL, a fence of device scope orders ordinary loads and stores too. In NIR, as in GLSL,
 * other workgroups see only those that are coherent.
 */

#include "passes.h"

static bool
find_device_fence(nir_builder *b, nir_intrinsic_instr *intr, void *found)
{
   *(bool *)found |= intr->intrinsic == nir_intrinsic_barrier &&
                     nir_intrinsic_memory_scope(intr) > SCOPE_WORKGROUP &&
                     nir_intrinsic_memory_modes(intr) & nir_var_mem_global;
   return false;
}

static bool
make_coherent(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_load_global &&
       intr->intrinsic != nir_intrinsic_store_global)
      return false;
   nir_intrinsic_set_access(intr, nir_intrinsic_access(intr) | ACCESS_COHERENT);
   return true;
}

bool
trefoil_make_fenced_memory_coherent(nir_shader *nir)
{
   bool fenced = false;
   nir_shader_intrinsics_pass(nir, find_device_fence, nir_metadata_all, &fenced);
   return fenced && nir_shader_intrinsics_pass(nir, make_coherent, nir_metadata_all, NULL);
}
