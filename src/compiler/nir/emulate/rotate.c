/* A sub-group's rotation, from a shuffle. */

#include "emulate.h"

static bool
lower(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_rotate)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   const unsigned cluster = nir_intrinsic_cluster_size(intr);
   nir_def *size = cluster ? nir_imm_int(b, cluster) : nir_load_subgroup_size(b);
   nir_def *own = nir_load_subgroup_invocation(b);
   nir_def *moved = nir_iadd(b, own, intr->src[1].ssa);
   nir_def *changes = nir_iand(b, nir_ixor(b, own, moved), nir_iadd_imm(b, size, -1));
   nir_def_replace(&intr->def, nir_shuffle(b, intr->src[0].ssa, nir_ixor(b, own, changes)));
   return true;
}

bool
trefoil_lower_rotate(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, lower, nir_metadata_control_flow, NULL);
}
