/* For nir_opt_algebraic, in Mesa 26.1 at least, on every driver.
 *
 * Some of its rules change a result that has to be exact. Drivers run it too, and so what those
 * rules look for is hidden for good.
 */

#include "passes.h"
#include "nir_range_analysis.h"

static nir_op
source_op(const nir_alu_instr *alu, unsigned index)
{
   const nir_alu_instr *source = nir_src_as_alu(alu->src[index].src);
   return source ? source->op : nir_num_opcodes;
}

static const nir_alu_instr *
user_as_alu(nir_src *use)
{
   nir_instr *user = nir_src_use_instr(use);
   return user->type == nir_instr_type_alu ? nir_instr_as_alu(user) : NULL;
}

static bool
hide_constant(nir_builder *b, nir_alu_instr *alu, double value)
{
   bool progress = false;
   for (unsigned i = 0; i < 2; i++) {
      if (trefoil_has_float(alu, i, value)) {
         trefoil_hide_source(b, alu, i);
         progress = true;
      }
   }
   return progress;
}

/* x - floor(x) -> fract(x). Hardware keeps that below 1, and other rules take it to be, although
 * the difference is rounded to 1 if x is just below 0.
 */
static bool
hide_fraction(nir_builder *b, nir_alu_instr *floor)
{
   if (!nir_alu_instr_is_nan_preserve(floor) || nir_src_is_const(floor->src[0].src))
      return false;

   nir_foreach_use(use, floor->src[0].src.ssa) {
      const nir_alu_instr *sum = user_as_alu(use);
      if (sum && (sum->op == nir_op_fadd || sum->op == nir_op_fsub)) {
         trefoil_hide_source(b, floor, 0);
         return true;
      }
   }
   return false;
}

/* (float)(double)x -> (float)x, although a long is rounded by each conversion. */
static bool
hide_first_rounding(nir_builder *b, nir_alu_instr *alu)
{
   const nir_alu_instr *source = nir_src_as_alu(alu->src[0].src);
   if (!source || (source->op != nir_op_i2f64 && source->op != nir_op_u2f64) ||
       nir_src_bit_size(source->src[0].src) != 64)
      return false;
   trefoil_hide_source(b, alu, 0);
   return true;
}

static bool
has_zero(const nir_alu_instr *alu, unsigned index)
{
   return trefoil_has_float(alu, index, 0.0) || trefoil_has_float(alu, index, -0.0);
}

/* (0 < x) - (x < 0) -> fsign(x), for which drivers give 1 or -1 if x is a NaN. */
static bool
hide_sign(nir_builder *b, nir_alu_instr *is_positive)
{
   if (!has_zero(is_positive, 0) || !nir_alu_instr_is_nan_preserve(is_positive) ||
       b->shader->options->lower_fsign)
      return false;

   nir_foreach_use(use, is_positive->src[1].src.ssa) {
      const nir_alu_instr *other = user_as_alu(use);
      if (other && other->op == nir_op_flt && has_zero(other, 1)) {
         trefoil_hide_source(b, is_positive, 0);
         return true;
      }
   }
   return false;
}

/* c == 0 ? x : y << (32 - c) | x >> c -> shfr(y, x, c), but c may be another multiple of 32. */
static bool
hide_funnel_shift(nir_builder *b, nir_alu_instr *selection, unsigned index)
{
   if (!b->shader->options->has_shfr32 || source_op(selection, index) != nir_op_ior)
      return false;
   const nir_alu_instr *both = nir_src_as_alu(selection->src[index].src);
   const nir_op first = source_op(both, 0), second = source_op(both, 1);
   if ((first != nir_op_ishl || second != nir_op_ushr) &&
       (first != nir_op_ushr || second != nir_op_ishl))
      return false;
   trefoil_hide_source(b, selection, index);
   return true;
}

/* min(width, 32 - offset) -> width for a bit field, although the width is taken modulo 32. */
static bool
hide_bits_left(nir_builder *b, nir_alu_instr *minimum, unsigned index)
{
   const nir_op op = source_op(minimum, index);
   if ((op != nir_op_iadd && op != nir_op_isub) ||
       !(b->shader->options->has_bfe || b->shader->options->has_bfm))
      return false;

   const nir_alu_instr *difference = nir_src_as_alu(minimum->src[index].src);
   for (unsigned i = 0; i < 2; i++) {
      const nir_alu_src *term = &difference->src[i];
      if (nir_src_is_const(term->src) && nir_src_comp_as_uint(term->src, term->swizzle[0]) == 32) {
         trefoil_hide_source(b, minimum, index);
         return true;
      }
   }
   return false;
}

/* x << -32 -> x and x >> -32 -> x, even for a long. */
static bool
hide_shift_by_half(nir_builder *b, nir_alu_instr *shift)
{
   const nir_alu_src *count = &shift->src[1];
   if (shift->def.bit_size != 64 || !nir_src_is_const(count->src))
      return false;

   for (unsigned c = 0; c < shift->def.num_components; c++) {
      if (nir_src_comp_as_int(count->src, count->swizzle[c]) == -32) {
         trefoil_hide_source(b, shift, 1);
         return true;
      }
   }
   return false;
}

/* These are in nir_opt_algebraic_before_lower_int64, which Intel's compiler runs. */
static bool
hide_from_int64_rules(nir_builder *b, nir_alu_instr *alu)
{
   const nir_op source = source_op(alu, 0);
   /* (long)x << c is built from two halves, as if c could not be negative. */
   const bool shifts = alu->op == nir_op_ishl && !nir_src_is_const(alu->src[1].src) &&
                       (source == nir_op_i2i64 || source == nir_op_u2u64) &&
                       b->shader->options->lower_int64_options & nir_lower_shift64;
   /* -x / -y -> x / y, although x may be the least integer. */
   const bool divides = alu->op == nir_op_idiv && alu->def.bit_size == 64 &&
                        source == nir_op_ineg && source_op(alu, 1) == nir_op_ineg;
   if (shifts || divides)
      trefoil_hide_source(b, alu, 0);
   return shifts || divides;
}

static bool
hide(nir_builder *b, nir_alu_instr *alu, void *data)
{
   switch (alu->op) {
   /* fmax(x, -0) -> fmax(x, 0). The maximum of two zeros may be either, but x need not be one. */
   case nir_op_fmin:
   case nir_op_fmax:
      return hide_constant(b, alu, -0.0);
   /* fmin(inf + x, inf + y) -> inf + fmin(x, y), although only one of the sums may be a NaN. */
   case nir_op_fadd:
      return hide_constant(b, alu, INFINITY) || hide_constant(b, alu, -INFINITY);
   /* (uint)(clamp(i / 127.0, -1, 1) * 127) -> i, although the product may be just below i. */
   case nir_op_fmul:
      return (source_op(alu, 0) == nir_op_fmin || source_op(alu, 1) == nir_op_fmin) &&
             (hide_constant(b, alu, INT8_MAX) || hide_constant(b, alu, INT16_MAX));
   case nir_op_flt:
      return hide_sign(b, alu);
   case nir_op_bcsel:
      return hide_funnel_shift(b, alu, 1) || hide_funnel_shift(b, alu, 2);
   case nir_op_umin:
      return hide_bits_left(b, alu, 0) || hide_bits_left(b, alu, 1);
   case nir_op_ishr:
      return hide_shift_by_half(b, alu);
   case nir_op_ishl:
      return hide_shift_by_half(b, alu) || hide_from_int64_rules(b, alu);
   case nir_op_idiv:
      return hide_from_int64_rules(b, alu);
   case nir_op_ffloor:
      return hide_fraction(b, alu);
   case nir_op_f2f32:
      return hide_first_rounding(b, alu);
   default:
      return false;
   }
}

/* Whether the absolute value of this source is taken, or will be once a mask has become an fabs. */
static bool
loses_sign(const nir_alu_instr *alu, unsigned index)
{
   if (alu->op != nir_op_iand && alu->op != nir_op_ior)
      return alu->op == nir_op_fabs;

   const nir_alu_src *mask = &alu->src[!index];
   const uint64_t sign = BITFIELD64_BIT(alu->def.bit_size - 1);
   return alu->def.bit_size >= 16 && nir_src_is_const(mask->src) &&
          nir_src_comp_as_uint(mask->src, mask->swizzle[0]) == sign - (alu->op == nir_op_iand);
}

/* A driver may yet make a selection of a phi, or leave only one of its sources. */
static bool
may_choose_negative_zero(nir_def *value, nir_fp_analysis_state *analysis)
{
   if (!nir_def_is_phi(value))
      return false;
   nir_foreach_phi_src(source, nir_def_as_phi(value)) {
      const fp_class_mask classes = nir_analyze_fp_class(analysis, source->src.ssa);
      if ((classes & (FP_CLASS_ANY_NEG | FP_CLASS_NEG_ZERO)) == FP_CLASS_NEG_ZERO)
         return true;
   }
   return false;
}

/* fabs(x) -> x if x is never below zero, or -x if it is never above. But a zero has a sign. */
static bool
hide_absolute_zero(nir_builder *b, nir_alu_instr *alu, unsigned index,
                   nir_fp_analysis_state *analysis)
{
   if (!loses_sign(alu, index) || nir_src_is_const(alu->src[index].src))
      return false;
   const fp_class_mask classes = nir_analyze_fp_class(analysis, alu->src[index].src.ssa);
   if ((classes & (FP_CLASS_ANY_NEG | FP_CLASS_NEG_ZERO)) != FP_CLASS_NEG_ZERO &&
       (classes & (FP_CLASS_ANY_POS | FP_CLASS_POS_ZERO)) != FP_CLASS_POS_ZERO &&
       !may_choose_negative_zero(alu->src[index].src.ssa, analysis))
      return false;

   trefoil_hide_source(b, alu, index);
   nir_invalidate_fp_analysis_state(analysis);
   return true;
}

bool
trefoil_hide_from_inexact_rules(nir_shader *nir)
{
   bool progress = nir_shader_alu_pass(nir, hide, nir_metadata_control_flow, NULL);
   nir_foreach_function_impl(impl, nir) {
      nir_fp_analysis_state analysis = nir_create_fp_analysis_state(impl);
      nir_builder b = nir_builder_create(impl);
      bool changed = false;
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            nir_alu_instr *alu = instr->type == nir_instr_type_alu ? nir_instr_as_alu(instr) : NULL;
            for (unsigned i = 0; alu && i < nir_op_infos[alu->op].num_inputs; i++)
               changed |= hide_absolute_zero(&b, alu, i, &analysis);
         }
      }
      nir_free_fp_analysis_state(&analysis);
      progress |= nir_progress(changed, impl, nir_metadata_control_flow);
   }
   return progress;
}
