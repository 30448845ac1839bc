/* Signed divisions, from shifts or from unsigned ones. */

#include "passes.h"

/* nir_opt_algebraic makes `(low + high) / 2` a product of a sign and a shifted magnitude, which
 * takes twice the instructions and has the latency of a multiplication.
 */
static bool
shift(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->op != nir_op_idiv || alu->def.num_components != 1 || alu->def.bit_size < 32 ||
       !nir_src_is_const(alu->src[1].src))
      return false;
   const int64_t divisor = nir_src_comp_as_int(alu->src[1].src, alu->src[1].swizzle[0]);
   if (divisor < 2 || !util_is_power_of_two_nonzero64(divisor))
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   nir_def *dividend = nir_ssa_for_alu_src(b, alu, 0);
   nir_def *bias = nir_iand_imm(b, nir_ishr_imm(b, dividend, alu->def.bit_size - 1), divisor - 1);
   nir_def_replace(&alu->def, nir_ishr_imm(b, nir_iadd(b, dividend, bias), util_logbase2_64(divisor)));
   return true;
}

bool
trefoil_shift_signed_divisions(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, shift, nir_metadata_control_flow, NULL);
}

/* TGSI's interpreter traps on a division of the least integer by -1, even in a lane that is inactive
 * and holds what an earlier instruction left. OpenCL lets that give any value, but not trap.
 */
static bool
divide_magnitudes(nir_builder *b, nir_alu_instr *alu, void *min_bit_size)
{
   if ((alu->op != nir_op_idiv && alu->op != nir_op_irem) ||
       alu->def.bit_size < *(unsigned *)min_bit_size)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   nir_def *y = nir_ssa_for_alu_src(b, alu, 1);
   const bool divides = alu->op == nir_op_idiv;
   nir_def *size =
      nir_build_alu2(b, divides ? nir_op_udiv : nir_op_umod, nir_iabs(b, x), nir_iabs(b, y));
   nir_def *is_negative = nir_ilt_imm(b, divides ? nir_ixor(b, x, y) : x, 0);
   nir_def_replace(&alu->def, nir_bcsel(b, is_negative, nir_ineg(b, size), size));
   return true;
}

bool
trefoil_lower_signed_division(nir_shader *nir, unsigned min_bit_size)
{
   return nir_shader_alu_pass(nir, divide_magnitudes, nir_metadata_control_flow, &min_bit_size);
}
