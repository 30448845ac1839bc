/* For zink over turnip, up to Mesa 26.1 at least.
 *
 * zink names no rounding mode in its SPIR-V, and ir3 then converts towards zero. Additions do round
 * to nearest, so here they do all of the rounding, and each conversion that is left is exact.
 */

#include "passes.h"

#define FLOAT_SIGN 0x80000000
#define FLOAT_EXPONENT 0x7f800000
#define HALF_MIN_NORMAL 0x1p-14f
#define HALF_MAX 65504.0f

/* Rounds a float to one that a half can hold. */
static nir_def *
round_as_half(nir_builder *b, nir_def *x)
{
   /* The last bit of a float that is 2^13 times as large weighs as much as that of the half. */
   nir_def *power = nir_fclamp(b, nir_iand_imm(b, x, FLOAT_EXPONENT),
                               nir_imm_float(b, HALF_MIN_NORMAL), nir_imm_float(b, 0x1p15f));
   nir_def *large = nir_fmul_imm(b, power, 0x1p13);
   nir_def *rounded = nir_fsub(b, nir_fadd(b, nir_fabs(b, x), large), large);
   rounded = nir_bcsel(b, nir_fgt_imm(b, rounded, HALF_MAX), nir_imm_float(b, INFINITY), rounded);
   return nir_ior(b, rounded, nir_iand_imm(b, x, FLOAT_SIGN));
}

static bool
round_conversion(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const bool is_dword = nir_src_bit_size(alu->src[0].src) == 32;
   b->cursor = nir_before_instr(&alu->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;

   nir_def *result;
   if (is_dword && (alu->op == nir_op_i2f32 || alu->op == nir_op_u2f32)) {
      nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
      result = nir_fadd(b, nir_build_alu1(b, alu->op, nir_iand_imm(b, x, ~0xff)),
                        nir_u2f32(b, nir_iand_imm(b, x, 0xff)));
   } else if (is_dword && alu->op == nir_op_f2f16) {
      result = nir_f2f16(b, round_as_half(b, nir_ssa_for_alu_src(b, alu, 0)));
   } else if (alu->op == nir_op_i2f16 || alu->op == nir_op_u2f16) {
      /* An integer that a float cannot hold is an infinite half, however it is rounded. */
      const nir_op to_float = alu->op == nir_op_i2f16 ? nir_op_i2f32 : nir_op_u2f32;
      nir_def *x = nir_build_alu1(b, to_float, nir_ssa_for_alu_src(b, alu, 0));
      result = nir_f2f16(b, round_as_half(b, x));
   } else {
      return false;
   }
   nir_def_replace(&alu->def, result);
   return true;
}

bool
trefoil_round_before_converting(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, round_conversion, nir_metadata_control_flow, NULL);
}
