/* For gallivm and zink, up to Mesa 26.2 at least.
 *
 * Neither tells the compiler below it that an access is volatile. That compiler may then hoist a
 * load that polls out of its loop, or merge stores that another invocation waits for. A barrier
 * before each access prevents that, and one of workgroup scope is cheap on a GPU.
 */

#include "passes.h"

static nir_variable_mode
accessed_mode(const nir_intrinsic_instr *intr)
{
   switch (intr->intrinsic) {
   case nir_intrinsic_load_global:
   case nir_intrinsic_store_global:
      return nir_var_mem_global;
   case nir_intrinsic_load_ssbo:
   case nir_intrinsic_store_ssbo:
      return nir_var_mem_ssbo;
   case nir_intrinsic_load_shared:
   case nir_intrinsic_store_shared:
      return nir_var_mem_shared;
   default:
      return 0;
   }
}

static bool
fence_access(nir_builder *b, nir_intrinsic_instr *intr, void *exempt)
{
   const nir_variable_mode mode = accessed_mode(intr) & ~*(nir_variable_mode *)exempt;
   if (!mode || !(nir_intrinsic_access(intr) & ACCESS_VOLATILE))
      return false;

   /* This takes the access past the caches that other workgroups do not share. */
   nir_intrinsic_set_access(intr, nir_intrinsic_access(intr) | ACCESS_COHERENT);
   b->cursor = nir_before_instr(&intr->instr);
   nir_scoped_memory_barrier(b, SCOPE_WORKGROUP, NIR_MEMORY_ACQ_REL, mode);
   return true;
}

bool
trefoil_fence_volatile_access(nir_shader *nir, bool is_serial)
{
   nir_variable_mode exempt = is_serial ? nir_var_mem_shared : 0;
   return nir_shader_intrinsics_pass(nir, fence_access, nir_metadata_control_flow, &exempt);
}
