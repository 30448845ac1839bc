/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * It keeps denormal floats in sums, products and comparisons, and flushes them in Fma, Sqrt and
 * others, whatever the execution mode. A function that mixes the two kinds can then give what is
 * neither the right value nor zero. Fma costs the same as a sum or a product, so it does those too.
 */

#include <float.h>

#include "passes.h"

struct identities {
   nir_function_impl *impl;
   nir_def *one;
   nir_def *minus_zero;
};

static void
hide_identities(nir_function_impl *impl, struct identities *out)
{
   nir_builder b = nir_builder_at(nir_before_impl(impl));
   nir_def *zero = trefoil_zero_hidden_from_nvidia(&b);
   out->impl = impl;
   out->one = nir_ior(&b, zero, nir_imm_float(&b, 1.0f));
   out->minus_zero = nir_ior(&b, zero, nir_imm_float(&b, -0.0f));
}

/* Whether a source is a constant whose every component is normal, or else zero if that counts. */
static bool
is_plain_constant(const nir_alu_instr *alu, unsigned index, bool zero_counts)
{
   const nir_alu_src *source = &alu->src[index];
   bool is_plain = nir_src_is_const(source->src);
   for (unsigned c = 0; is_plain && c < alu->def.num_components; c++) {
      const double value = nir_src_comp_as_float(source->src, source->swizzle[c]);
      is_plain = fabs(value) > FLT_MIN || (zero_counts && value == 0);
   }
   return is_plain;
}

/* A comparison with a normal number cannot tell a denormal from zero. */
static void
flush_operands(nir_builder *b, nir_alu_instr *alu, const struct identities *identities)
{
   for (unsigned i = 0; i < 2; i++) {
      const nir_alu_instr *source = nir_src_as_alu(alu->src[i].src);
      if (is_plain_constant(alu, i, true) || is_plain_constant(alu, !i, false) ||
          (source && source->op == nir_op_ffma))
         continue;
      nir_src_rewrite(&alu->src[i].src,
                      nir_ffma(b, alu->src[i].src.ssa, identities->one, identities->minus_zero));
   }
}

static bool
lower(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const nir_op_info *info = &nir_op_infos[alu->op];
   const bool compares = nir_alu_instr_is_comparison(alu) && info->input_types[0] == nir_type_float;
   const bool computes = alu->op == nir_op_fadd || alu->op == nir_op_fsub || alu->op == nir_op_fmul;
   if ((!compares && !computes) || info->num_inputs != 2 || nir_src_bit_size(alu->src[0].src) != 32)
      return false;

   struct identities *identities = data;
   if (identities->impl != b->impl)
      hide_identities(b->impl, identities);
   b->cursor = nir_before_instr(&alu->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   if (compares) {
      flush_operands(b, alu, identities);
      return true;
   }

   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   nir_def *y = nir_ssa_for_alu_src(b, alu, 1);
   if (alu->op == nir_op_fsub)
      y = nir_fneg(b, y);
   nir_def_replace(&alu->def, alu->op == nir_op_fmul ? nir_ffma(b, x, y, identities->minus_zero)
                                                     : nir_ffma(b, x, identities->one, y));
   return true;
}

bool
trefoil_flush_denormals(nir_shader *nir)
{
   struct identities identities = {0};
   return trefoil_has_ffma(nir->options, 32) &&
          nir_shader_alu_pass(nir, lower, nir_metadata_control_flow, &identities);
}
