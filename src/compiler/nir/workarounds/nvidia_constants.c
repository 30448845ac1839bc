/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * It gets 0 from (x << 8) | (x >> 8) in 16 bits, and from a division of bytes or shorts by some
 * constants. Both are right when the second operand is a variable. It also folds a float 0 / x to 0,
 * which is what nir_scale_fdiv makes of a half's.
 */

#include "passes.h"

static bool
is_misfolded(const nir_alu_instr *alu)
{
   switch (alu->op) {
   case nir_op_idiv:
   case nir_op_imod:
   case nir_op_irem:
   case nir_op_udiv:
   case nir_op_umod:
      return alu->def.bit_size < 32;
   case nir_op_ishl:
      return alu->def.bit_size == 16;
   default:
      return false;
   }
}

static void
divide_constant(nir_builder *b, nir_alu_instr *alu)
{
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   nir_def *y = nir_ssa_for_alu_src(b, alu, 1);
   nir_def *gives_zero = nir_fgt_imm(b, nir_fabs(b, y), 0);
   nir_def *zero = nir_iand_imm(b, nir_ixor(b, x, y), 0x80000000);
   nir_def *of_zero = nir_bcsel(b, gives_zero, zero, nir_imm_float(b, NAN));
   nir_def_replace(&alu->def, nir_bcsel(b, nir_feq_imm(b, x, 0), of_zero, nir_fdiv(b, x, y)));
}

static bool
hide(nir_builder *b, nir_alu_instr *alu, void *data)
{
   b->cursor = nir_before_instr(&alu->instr);
   if (alu->op == nir_op_fdiv && alu->def.bit_size == 32 && nir_src_is_const(alu->src[0].src)) {
      divide_constant(b, alu);
      return true;
   }
   if (!is_misfolded(alu) || !nir_src_is_const(alu->src[1].src))
      return false;

   /* The driver knows the range of each id, but not the size of the grid. */
   nir_def *zero = nir_ushr_imm(b, nir_channel(b, nir_load_num_workgroups(b), 0), 31);
   nir_def *constant = alu->src[1].src.ssa;
   nir_src_rewrite(&alu->src[1].src, nir_ior(b, constant, nir_u2uN(b, zero, constant->bit_size)));
   return true;
}

bool
trefoil_hide_misfolded_constants(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, hide, nir_metadata_control_flow, NULL);
}
