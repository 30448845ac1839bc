/* For zink over lavapipe, up to Mesa 26.2 at least. */

#include "passes.h"

/* lavapipe has the bug that gallivm_uniform_loads.c describes, and zink optimises that fix away.
 * But a load from an address that may differ between lanes is masked.
 */
static bool
make_divergent(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if ((intr->intrinsic != nir_intrinsic_load_global &&
        intr->intrinsic != nir_intrinsic_load_global_constant) ||
       intr->instr.block->cf_node.parent->type == nir_cf_node_function)
      return false;

   /* Which addresses lavapipe finds uniform depends on the workgroup's size, so all are treated. */
   b->cursor = nir_before_instr(&intr->instr);
   nir_def *zero = nir_iand(b, nir_load_subgroup_invocation(b), trefoil_hidden_zero(b));
   nir_src_rewrite(&intr->src[0], nir_iadd(b, intr->src[0].ssa, nir_u2u64(b, zero)));
   return true;
}

bool
trefoil_hide_uniform_addresses(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, make_divergent, nir_metadata_control_flow, NULL);
}
