/* For gallivm (llvmpipe and lavapipe), up to Mesa 26.2 at least.
 *
 * If the zero is a constant, it folds 0 / x to 0, and x / 0 to an undefined value. lavapipe also
 * folds -0 + 0 to -0. nir_to_tgsi makes fsat and fsign of a double's comparisons with 0 and 1.
 */

#include "passes.h"

static bool
hide_constant(nir_builder *b, nir_alu_instr *alu, double value)
{
   bool progress = false;
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
      if (trefoil_has_float(alu, i, value) || trefoil_has_float(alu, i, -value)) {
         trefoil_hide_source(b, alu, i);
         progress = true;
      }
   }
   return progress;
}

static bool
lower(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const struct trefoil_quirks *quirks = data;
   switch (alu->op) {
   case nir_op_fadd:
   case nir_op_fsub:
   case nir_op_fmul:
      return quirks->folds_zero_terms && nir_alu_instr_is_signed_zero_preserve(alu) &&
             hide_constant(b, alu, 0);
   case nir_op_fdiv:
      return quirks->folds_special_floats && hide_constant(b, alu, 0);
   case nir_op_flt:
   case nir_op_fge:
      return quirks->lacks_double_idioms && nir_src_bit_size(alu->src[0].src) == 64 &&
             hide_constant(b, alu, 0);
   case nir_op_fmin:
      return quirks->lacks_double_idioms && alu->def.bit_size == 64 && hide_constant(b, alu, 1);
   default:
      return false;
   }
}

bool
trefoil_hide_special_floats(nir_shader *nir, const struct trefoil_quirks *quirks)
{
   return nir_shader_alu_pass(nir, lower, nir_metadata_control_flow, (void *)quirks);
}
