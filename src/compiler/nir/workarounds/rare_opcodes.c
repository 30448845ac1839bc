/* Lowers rarely used opcodes for the drivers that get them wrong, as their quirks say.
 *
 * 64-bit bitfield operations are lowered for every driver, because NIR itself (26.1) folds them as
 * if they had 32 bits.
 */

#include "passes.h"

static nir_def *
extract(nir_builder *b, nir_def *x, nir_def *offset, nir_def *count, bool is_signed)
{
   nir_def *spare = nir_isub_imm(b, x->bit_size, count);
   nir_def *top = nir_ishl(b, x, nir_isub(b, spare, offset));
   nir_def *field = is_signed ? nir_ishr(b, top, spare) : nir_ushr(b, top, spare);
   return nir_bcsel(b, nir_i2b(b, count), field, nir_imm_intN_t(b, 0, x->bit_size));
}

static nir_def *
insert(nir_builder *b, nir_def *x, nir_def *field, nir_def *offset, nir_def *count)
{
   nir_def *mask = nir_ishl(b, extract(b, nir_imm_int64(b, -1), offset, count, false), offset);
   return nir_ior(b, nir_iand(b, x, nir_inot(b, mask)),
                  nir_iand(b, nir_ishl(b, field, offset), mask));
}

static nir_def *
sign(nir_builder *b, nir_def *x)
{
   nir_def *zero = nir_imm_floatN_t(b, 0, x->bit_size);
   /* Not x itself, which may be a denormal that the comparison takes for zero. */
   nir_def *signed_zero = nir_iand_imm(b, x, BITFIELD64_BIT(x->bit_size - 1));
   nir_def *rest = nir_bcsel(b, nir_feq(b, x, zero), signed_zero, zero);
   rest = nir_bcsel(b, nir_flt(b, x, zero), nir_imm_floatN_t(b, -1, x->bit_size), rest);
   return nir_bcsel(b, nir_flt(b, zero, x), nir_imm_floatN_t(b, 1, x->bit_size), rest);
}

static nir_def *
modulo(nir_builder *b, nir_def *x, nir_def *y)
{
   nir_def *size = nir_umod(b, nir_iabs(b, x), nir_iabs(b, y));
   nir_def *rest = nir_bcsel(b, nir_ilt_imm(b, x, 0), nir_ineg(b, size), size);
   nir_def *has_other_sign = nir_iand(b, nir_i2b(b, rest), nir_ilt_imm(b, nir_ixor(b, rest, y), 0));
   return nir_bcsel(b, has_other_sign, nir_iadd(b, rest, y), rest);
}

static bool
is_hadd(nir_op op)
{
   return op == nir_op_ihadd || op == nir_op_uhadd || op == nir_op_irhadd || op == nir_op_urhadd;
}

static nir_def *
hadd(nir_builder *b, nir_op op, nir_def *x, nir_def *y)
{
   const bool is_signed = op == nir_op_ihadd || op == nir_op_irhadd;
   const bool rounds_up = op == nir_op_irhadd || op == nir_op_urhadd;
   nir_def *differing = nir_ixor(b, x, y);
   nir_def *half = is_signed ? nir_ishr_imm(b, differing, 1) : nir_ushr_imm(b, differing, 1);
   return rounds_up ? nir_isub(b, nir_ior(b, x, y), half) : nir_iadd(b, nir_iand(b, x, y), half);
}

static bool
needs_lowering(const nir_alu_instr *alu, const struct trefoil_target *target)
{
   const bool is_wide = alu->def.bit_size == 64;
   switch (alu->op) {
   case nir_op_ibitfield_extract:
   case nir_op_ubitfield_extract:
      return is_wide || target->quirks.misfolds_constants;
   case nir_op_bitfield_insert:
      return is_wide;
   case nir_op_fisfinite:
      /* NIR would do this too late to merge its fabs with an fneg, and nir_to_tgsi loses that. */
      return target->lower & TREFOIL_LOWER_OPCODES;
   case nir_op_fsign:
      return target->quirks.mishandles_fsign;
   case nir_op_imod:
      /* GLSL leaves the remainder of a negative number undefined. */
      return target->quirks.mishandles_imod || target->lower & TREFOIL_LOWER_OPCODES;
   default:
      return is_hadd(alu->op) && is_wide && target->quirks.lacks_64_bit_hadd;
   }
}

static bool
lower(nir_builder *b, nir_alu_instr *alu, void *target)
{
   if (!needs_lowering(alu, target))
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *x[4] = {0};
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++)
      x[i] = nir_ssa_for_alu_src(b, alu, i);

   nir_def *result;
   if (alu->op == nir_op_fsign)
      result = sign(b, x[0]);
   else if (alu->op == nir_op_fisfinite)
      result = nir_flt_imm(b, nir_fabs(b, x[0]), INFINITY);
   else if (alu->op == nir_op_imod)
      result = modulo(b, x[0], x[1]);
   else if (is_hadd(alu->op))
      result = hadd(b, alu->op, x[0], x[1]);
   else if (alu->op == nir_op_bitfield_insert)
      result = insert(b, x[0], x[1], x[2], x[3]);
   else
      result = extract(b, x[0], x[1], x[2], alu->op == nir_op_ibitfield_extract);
   nir_def_replace(&alu->def, result);
   return true;
}

bool
trefoil_lower_rare_opcodes(nir_shader *nir, const struct trefoil_target *target)
{
   return nir_shader_alu_pass(nir, lower, nir_metadata_control_flow, (void *)target);
}
