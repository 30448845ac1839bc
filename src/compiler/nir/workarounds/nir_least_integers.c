/* For nir_opt_constant_folding, in Mesa 26.1, on every driver.
 *
 * It tests a float against an integer type's range before it drops the fraction, and so makes 0 of
 * (char)-128.5f, which is -128.
 */

#include "passes.h"

/* An ALU instruction's pass_flags say whether it will be folded. */
static bool
will_be_constant(nir_def *def)
{
   return nir_def_is_const(def) || (nir_def_is_alu(def) && nir_def_instr(def)->pass_flags);
}

static bool
truncate_constant(nir_builder *b, nir_alu_instr *alu, void *data)
{
   alu->instr.pass_flags = true;
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++)
      alu->instr.pass_flags &= will_be_constant(alu->src[i].src.ssa);

   const bool converts =
      alu->op == nir_op_f2i8 || alu->op == nir_op_f2i16 || alu->op == nir_op_f2i32;
   if (!converts || !alu->instr.pass_flags)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   nir_src_rewrite(&alu->src[0].src, nir_ftrunc(b, alu->src[0].src.ssa));
   return true;
}

bool
trefoil_opt_constant_folding(nir_shader *nir)
{
   nir_shader_alu_pass(nir, truncate_constant, nir_metadata_control_flow, NULL);
   return nir_opt_constant_folding(nir);
}
