/* For NIR, in Mesa 26.1 at least.
 *
 * nir_scale_fdiv builds the new division without the fp_math_ctrl of the old one, as if it were
 * fast math. Where division is a product with a reciprocal, 0 / x is then folded to 0, even if x is
 * 0, negative or a NaN.
 */

#include "passes.h"

static bool
mark_as_old(nir_builder *b, nir_alu_instr *alu, void *data)
{
   alu->instr.pass_flags = true;
   return false;
}

/* The old division is still there, unused, just after the instructions that replace it. */
static void
restore_controls(nir_block *block)
{
   unsigned controls = nir_fp_fast_math;
   nir_foreach_instr_reverse(instr, block) {
      if (instr->type != nir_instr_type_alu)
         continue;
      nir_alu_instr *alu = nir_instr_as_alu(instr);
      if (instr->pass_flags)
         controls = alu->fp_math_ctrl;
      else
         alu->fp_math_ctrl |= nir_op_valid_fp_math_ctrl(alu->op, controls);
   }
}

bool
trefoil_scale_fdiv(nir_shader *nir)
{
   nir_shader_alu_pass(nir, mark_as_old, nir_metadata_all, NULL);
   if (!nir_scale_fdiv(nir))
      return false;

   nir_foreach_function_impl(impl, nir) {
      nir_foreach_block(block, impl)
         restore_controls(block);
   }
   return true;
}
