/* For gallivm, as of Mesa 26.1, with LLVM 15 on x86.
 *
 * For the least or greatest half of a sub-group, gallivm uses llvm.vector.reduce.fmin and fmax, of
 * which LLVM makes a call to address zero. Floats give exactly the same result.
 */

#include "passes.h"

static bool
widen_reduction(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_reduce || intr->def.bit_size != 16)
      return false;
   const nir_op op = nir_intrinsic_reduction_op(intr);
   if (op != nir_op_fmin && op != nir_op_fmax)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   nir_def *wide = nir_reduce(b, nir_f2f32(b, intr->src[0].ssa), .reduction_op = op,
                              .cluster_size = nir_intrinsic_cluster_size(intr));
   nir_def_replace(&intr->def, nir_f2f16(b, wide));
   return true;
}

bool
trefoil_widen_half_reductions(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, widen_reduction, nir_metadata_control_flow, NULL);
}
