/* For gallivm (llvmpipe and lavapipe), up to Mesa 26.2 at least.
 *
 * It suspends a subgroup at any execution barrier, and stops resuming a workgroup's subgroups once
 * the last of them has ended. Subgroups may pass different numbers of barriers of their own scope,
 * so some are never finished. Their lanes run in lockstep, and need no such barrier.
 */

#include "passes.h"

static bool
drop_execution_scope(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_barrier ||
       nir_intrinsic_execution_scope(intr) != SCOPE_SUBGROUP)
      return false;

   nir_intrinsic_set_execution_scope(intr, SCOPE_NONE);
   if (!nir_intrinsic_memory_modes(intr))
      nir_instr_remove(&intr->instr);
   return true;
}

bool
trefoil_drop_subgroup_barriers(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, drop_execution_scope, nir_metadata_control_flow, NULL);
}
