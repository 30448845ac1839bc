/* For TGSI's interpreter, up to Mesa 26.2 at least.
 *
 * OpenCL lets a division by zero, or of the least integer by -1, give any value but not trap.
 */

#include "passes.h"

static bool
guard_division(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const bool is_signed =
      alu->op == nir_op_idiv || alu->op == nir_op_imod || alu->op == nir_op_irem;
   if (!is_signed && alu->op != nir_op_udiv && alu->op != nir_op_umod)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   nir_def *y = nir_ssa_for_alu_src(b, alu, 1);
   nir_def *negates = is_signed ? nir_ieq_imm(b, y, -1) : nir_imm_false(b);
   nir_def *may_trap = nir_ior(b, negates, nir_ieq_imm(b, y, 0));
   nir_def *one = nir_imm_intN_t(b, 1, alu->def.bit_size);
   nir_def *result = nir_build_alu2(b, alu->op, x, nir_bcsel(b, may_trap, one, y));
   if (alu->op == nir_op_idiv)
      result = nir_bcsel(b, negates, nir_ineg(b, x), result);
   nir_def_replace(&alu->def, result);
   return true;
}

bool
trefoil_guard_divisions(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, guard_division, nir_metadata_control_flow, NULL);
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
