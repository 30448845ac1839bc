/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * It flushes denormal floats in every operation but an exact sum or product, whatever the execution
 * mode. A function that mixes those with others can then give what is neither the right value nor
 * zero. Fma costs the same as either, and flushes.
 */

#include "passes.h"

struct identities {
   nir_function_impl *impl;
   nir_def *one;
   nir_def *minus_zero;
};

/* NIR would fold these away if it knew that no grid has 2^31 workgroups. */
static void
hide_identities(nir_function_impl *impl, struct identities *out)
{
   nir_builder b = nir_builder_at(nir_before_impl(impl));
   nir_def *zero = nir_ushr_imm(&b, nir_channel(&b, nir_load_num_workgroups(&b), 0), 31);
   out->impl = impl;
   out->one = nir_ior(&b, zero, nir_imm_float(&b, 1.0f));
   out->minus_zero = nir_ior(&b, zero, nir_imm_float(&b, -0.0f));
}

static bool
lower(nir_builder *b, nir_alu_instr *alu, void *data)
{
   struct identities *identities = data;
   if (alu->def.bit_size != 32 ||
       (alu->op != nir_op_fadd && alu->op != nir_op_fsub && alu->op != nir_op_fmul))
      return false;
   if (identities->impl != b->impl)
      hide_identities(b->impl, identities);

   b->cursor = nir_before_instr(&alu->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   nir_def *y = nir_ssa_for_alu_src(b, alu, 1);
   if (alu->op == nir_op_fsub)
      y = nir_fneg(b, y);
   nir_def_replace(&alu->def, alu->op == nir_op_fmul ? nir_ffma(b, x, y, identities->minus_zero)
                                                     : nir_ffma(b, x, identities->one, y));
   return true;
}

bool
trefoil_flush_sums_and_products(nir_shader *nir)
{
   struct identities identities = {0};
   return trefoil_has_ffma(nir->options, 32) &&
          nir_shader_alu_pass(nir, lower, nir_metadata_control_flow, &identities);
}
