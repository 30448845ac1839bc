/* For TGSI's interpreter, up to Mesa 26.2 at least.
 *
 * It traps on a division of the least integer by -1, even in a lane that is inactive and holds what
 * an earlier instruction left. OpenCL lets that give any value, but not trap.
 */

#include "passes.h"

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

static bool
lower_fabs(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->op != nir_op_fabs || alu->def.bit_size != 64)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   /* With a mask that NIR could see, it would make an fabs of this again. */
   nir_def *mask = trefoil_hide_value(b, nir_imm_int64(b, INT64_MAX));
   nir_def_replace(&alu->def, nir_iand(b, nir_ssa_for_alu_src(b, alu, 0), mask));
   return true;
}

bool
trefoil_lower_fabs64(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, lower_fabs, nir_metadata_control_flow, NULL);
}
