/* Signed division by a power of two, as in `(low + high) / 2`.
 *
 * nir_opt_algebraic makes it a product of a sign and a shifted magnitude, which takes twice the
 * instructions and has the latency of a multiplication.
 */

#include "passes.h"

static bool
lower_division(nir_builder *b, nir_alu_instr *alu, void *data)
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
   return nir_shader_alu_pass(nir, lower_division, nir_metadata_control_flow, NULL);
}
