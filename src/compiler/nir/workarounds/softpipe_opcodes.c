/* For TGSI's interpreter, up to Mesa 26.2 at least. */

#include "passes.h"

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
