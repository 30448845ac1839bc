/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * It folds some instructions wrongly with a constant, or with the instruction that feeds them. Each
 * is right when that operand is hidden.
 */

#include "passes.h"

static nir_def *
hidden(nir_builder *b, nir_def *value)
{
   return trefoil_hide_with(b, value, trefoil_zero_hidden_from_nvidia(b));
}

static bool
converts_floats(nir_op op)
{
   return op == nir_op_f2f16 || op == nir_op_f2f16_rtne || op == nir_op_f2f32 || op == nir_op_f2f64;
}

static bool
is_misfolded_with_constant(const nir_alu_instr *alu, unsigned index)
{
   const nir_alu_src *constant = &alu->src[index];
   const nir_alu_instr *other = nir_op_infos[alu->op].num_inputs == 2
                                   ? nir_src_as_alu(alu->src[!index].src)
                                   : NULL;
   switch (alu->op) {
   /* It folds 0 / x to 0, which is what nir_scale_fdiv makes of a half's. */
   case nir_op_fdiv:
      return index == 0 && alu->def.bit_size == 32;
   /* It takes what comes from an absolute value to be at least 0, though it may be a NaN. */
   case nir_op_fge:
   case nir_op_flt:
      return other && nir_src_comp_as_float(constant->src, constant->swizzle[0]) <= 0;
   /* It makes (long)x << 31 a signed multiplication by 0x80000000. */
   case nir_op_ishl:
      return other && other->op == nir_op_i2i64 && index == 1 &&
             nir_src_comp_as_uint(constant->src, constant->swizzle[0]) % 64 == 31;
   default:
      return false;
   }
}

static bool
is_misfolded_with(const nir_alu_instr *alu, const nir_alu_instr *source)
{
   /* It drops a float's conversion to a narrower type and back, even round a change of sign. */
   if ((source->op == nir_op_fabs || source->op == nir_op_fneg) && converts_floats(alu->op))
      return source->def.bit_size < alu->def.bit_size;
   if (converts_floats(source->op))
      return converts_floats(alu->op) && source->def.bit_size < alu->def.bit_size;

   /* It takes the negation of the least integer for a positive number. */
   return source->op == nir_op_ineg && alu->op != nir_op_iadd;
}

static bool
is_misfolded_with_any_use(const nir_alu_instr *alu)
{
   switch (alu->op) {
   /* It narrows the arithmetic that follows, and gets 0 from a short's byte swap, for one. */
   case nir_op_i2i32:
   case nir_op_u2u32:
   case nir_op_u2u64:
      return nir_src_bit_size(alu->src[0].src) < 32;
   /* For the lower dword of these, it converts straight to 32 bits, and so saturates. */
   case nir_op_f2i64:
   case nir_op_f2u64:
      return true;
   default:
      return false;
   }
}

static bool
hide_operands(nir_builder *b, nir_alu_instr *alu)
{
   bool progress = false;
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
      nir_src *operand = &alu->src[i].src;
      const nir_alu_instr *source = nir_src_as_alu(*operand);
      if (source ? is_misfolded_with(alu, source)
                 : nir_src_is_const(*operand) && is_misfolded_with_constant(alu, i)) {
         nir_src_rewrite(operand, hidden(b, operand->ssa));
         progress = true;
      }
   }
   return progress;
}

static bool
hide(nir_builder *b, nir_alu_instr *alu, void *data)
{
   b->cursor = nir_before_instr(&alu->instr);

   /* It takes the absolute value of the least integer for a positive number too. */
   if (alu->op == nir_op_iabs) {
      nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
      nir_def *sign = nir_ishr(b, x, hidden(b, nir_imm_int(b, x->bit_size - 1)));
      nir_def_replace(&alu->def, nir_ixor(b, nir_iadd(b, x, sign), sign));
      return true;
   }

   if (is_misfolded_with_any_use(alu)) {
      b->cursor = nir_after_instr(&alu->instr);
      /* It also computes a half in both halves of a register, and leaves the upper one there. */
      const bool masks = alu->op == nir_op_u2u32 || alu->op == nir_op_u2u64;
      const uint64_t mask = BITFIELD64_MASK(nir_src_bit_size(alu->src[0].src));
      nir_def *result =
         masks ? nir_iand(b, &alu->def, hidden(b, nir_imm_intN_t(b, mask, alu->def.bit_size)))
               : hidden(b, &alu->def);
      nir_def_rewrite_uses_after(&alu->def, result);
      return true;
   }
   return hide_operands(b, alu);
}

bool
trefoil_hide_misfolded_constants(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, hide, nir_metadata_control_flow, NULL);
}
