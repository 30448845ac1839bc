/* A barrier orders nothing more than the same barrier before it, if only arithmetic lies between
 * them. Back ends for CPUs take long over each one, and nir_opt_combine_barriers stops at any
 * instruction.
 */

#include "passes.h"

static bool
only_computes(nir_instr *instr)
{
   if (instr->type == nir_instr_type_intrinsic)
      return nir_intrinsic_can_reorder(nir_instr_as_intrinsic(instr));
   return instr->type == nir_instr_type_alu || instr->type == nir_instr_type_load_const ||
          instr->type == nir_instr_type_undef;
}

/* The earlier barrier goes, so that no instruction is searched twice. */
static bool
remove_repeated(nir_builder *b, nir_intrinsic_instr *barrier, void *data)
{
   if (barrier->intrinsic != nir_intrinsic_barrier)
      return false;

   nir_instr *instr = nir_instr_prev(&barrier->instr);
   while (instr && only_computes(instr))
      instr = nir_instr_prev(instr);
   if (!instr || instr->type != nir_instr_type_intrinsic)
      return false;

   const nir_intrinsic_instr *earlier = nir_instr_as_intrinsic(instr);
   if (earlier->intrinsic != nir_intrinsic_barrier ||
       nir_intrinsic_execution_scope(earlier) != nir_intrinsic_execution_scope(barrier) ||
       nir_intrinsic_memory_scope(earlier) != nir_intrinsic_memory_scope(barrier) ||
       nir_intrinsic_memory_semantics(earlier) != nir_intrinsic_memory_semantics(barrier) ||
       nir_intrinsic_memory_modes(earlier) != nir_intrinsic_memory_modes(barrier))
      return false;

   nir_instr_remove(instr);
   return true;
}

bool
trefoil_remove_repeated_barriers(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, remove_repeated, nir_metadata_control_flow, NULL);
}
