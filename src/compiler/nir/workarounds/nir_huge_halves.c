/* For NIR, up to Mesa 26.1 at least.
 *
 * Constant folding and nir_lower_fp16_casts take a double to a half through a float, whose lowest
 * bit they set to break ties. Where that float is infinite, this makes a NaN of it.
 */

#include <math.h>

#include "passes.h"

static bool
overflow_first(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (!trefoil_rounds_double_to_half(alu->op, nir_src_bit_size(alu->src[0].src)))
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *value = alu->src[0].src.ssa;
   nir_def *is_huge = nir_fgt_imm(b, nir_fabs(b, value), TREFOIL_BEYOND_HALVES);
   nir_def *infinity = nir_fmul_imm(b, value, INFINITY);
   nir_src_rewrite(&alu->src[0].src, nir_bcsel(b, is_huge, infinity, value));
   return true;
}

bool
trefoil_fixup_huge_halves(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, overflow_first, nir_metadata_control_flow, NULL);
}
