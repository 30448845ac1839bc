/* OpenCL rounds to nearest, after every operation. Only a product and a sum may be contracted.
 *
 * spirv_to_nir leaves what GLSL allows instead: any rounding mode, and any change that is valid for
 * real numbers, such as (int)(float)i -> i.
 */

#include "passes.h"

static bool
is_sum(nir_op op)
{
   return op == nir_op_fadd || op == nir_op_fsub;
}

static nir_op
source_op(const nir_alu_instr *alu, unsigned index)
{
   const nir_alu_instr *source = nir_src_as_alu(alu->src[index].src);
   if (!source)
      return nir_num_opcodes;
   return source->op == nir_op_fneg ? source_op(source, 0) : source->op;
}

/* NIR calls more than this contraction: a + (a + b) -> 2 * a + b, and sqrt(a) * sqrt(a) -> |a|. */
static bool
may_contract(const nir_alu_instr *alu)
{
   if (is_sum(alu->op))
      return source_op(alu, 0) == nir_op_fmul || source_op(alu, 1) == nir_op_fmul;
   if (alu->op != nir_op_fmul || source_op(alu, 0) == nir_op_fsqrt)
      return false;

   nir_foreach_use(use, &alu->def) {
      nir_instr *user = nir_src_use_instr(use);
      if (user->type != nir_instr_type_alu || !is_sum(nir_instr_as_alu(user)->op))
         return false;
   }
   return true;
}

static bool
keep_rounding(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const unsigned wanted = may_contract(alu) ? nir_fp_exact & ~nir_fp_no_contract : nir_fp_exact;
   const unsigned missing = nir_op_valid_fp_math_ctrl(alu->op, wanted) & ~alu->fp_math_ctrl;
   alu->fp_math_ctrl |= missing;
   return missing != 0;
}

bool
trefoil_keep_roundings(nir_shader *nir)
{
   /* A module may name a mode of its own, with SPV_KHR_float_controls. */
   const unsigned modes = nir->info.float_controls_execution_mode;
   if (!nir_is_rounding_mode_rtz(modes, 16))
      nir->info.float_controls_execution_mode |= FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP16;
   if (!nir_is_rounding_mode_rtz(modes, 32))
      nir->info.float_controls_execution_mode |= FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP32;
   if (!nir_is_rounding_mode_rtz(modes, 64))
      nir->info.float_controls_execution_mode |= FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP64;

   return nir_shader_alu_pass(nir, keep_rounding, nir_metadata_all, NULL);
}
