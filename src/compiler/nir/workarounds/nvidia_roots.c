/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * Its arithmetic keeps denormal floats, but its square roots take them for zero.
 */

#include <float.h>

#include "passes.h"

static bool
scale(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if ((alu->op != nir_op_fsqrt && alu->op != nir_op_frsq) || alu->def.bit_size != 32)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   nir_def *is_denormal = nir_flt_imm(b, nir_fabs(b, x), FLT_MIN);
   nir_def *scaled = nir_bcsel(b, is_denormal, nir_fmul_imm(b, x, 0x1p24), x);
   nir_def *root = nir_build_alu1(b, alu->op, scaled);
   nir_def *restored = nir_fmul_imm(b, root, alu->op == nir_op_fsqrt ? 0x1p-12 : 0x1p12);
   nir_def_replace(&alu->def, nir_bcsel(b, is_denormal, restored, root));
   return true;
}

bool
trefoil_scale_denormal_roots(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, scale, nir_metadata_control_flow, NULL);
}
