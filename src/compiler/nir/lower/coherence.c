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

static bool
fence_copy(nir_builder *b, nir_intrinsic_instr *copy, void *data)
{
   if (copy->intrinsic != nir_intrinsic_memcpy_deref ||
       !((nir_intrinsic_src_access(copy) | nir_intrinsic_dst_access(copy)) & ACCESS_VOLATILE))
      return false;

   const nir_variable_mode modes =
      (nir_src_as_deref(copy->src[0])->modes | nir_src_as_deref(copy->src[1])->modes) &
      (nir_var_mem_global | nir_var_mem_shared);
   if (!modes)
      return false;

   b->cursor = nir_before_instr(&copy->instr);
   nir_scoped_memory_barrier(b, SCOPE_DEVICE, NIR_MEMORY_ACQ_REL, modes);
   return true;
}

bool
trefoil_fence_volatile_copies(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, fence_copy, nir_metadata_control_flow, NULL);
}
