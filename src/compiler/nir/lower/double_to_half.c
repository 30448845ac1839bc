/* Conversions of doubles to halves, which have to round once.
 *
 * NIR and most drivers go through a float, whose rounding can turn a value just beside the middle
 * of two halves into a tie. Here that float is rounded to odd instead: it is truncated, and its
 * lowest bit says whether anything was lost. Rounding it to a half, in any mode, then gives what
 * rounding the double would.
 */

#include "passes.h"

/* The upper dword of the double 2^exponent. */
#define UPPER_DWORD(exponent) ((1023 + (exponent)) << 20)

static nir_def *
round_to_odd_float(nir_builder *b, nir_def *value)
{
   nir_def *low = nir_unpack_64_2x32_split_x(b, value);
   nir_def *high = nir_unpack_64_2x32_split_y(b, value);
   nir_def *magnitude = nir_iand_imm(b, high, INT32_MAX);

   /* A finite value that is far outside the range of halves stays so, but as a normal float. */
   nir_def *clamped = nir_uclamp(b, magnitude, nir_imm_int(b, UPPER_DWORD(-100)),
                                 nir_imm_int(b, UPPER_DWORD(100)));
   nir_def *bits = nir_ishl_imm(b, nir_iadd_imm(b, clamped, -UPPER_DWORD(-127)), 3);
   bits = nir_ior(b, bits, nir_ushr_imm(b, low, 29));
   bits = nir_ior(b, bits, nir_b2i32(b, nir_test_mask(b, low, BITFIELD_MASK(29))));
   bits = nir_ior(b, bits, nir_ixor(b, high, magnitude));

   nir_def *is_zero = nir_ieq_imm(b, nir_ior(b, magnitude, low), 0);
   nir_def *is_special = nir_ior(b, is_zero, nir_uge_imm(b, magnitude, UPPER_DWORD(1024)));
   return nir_bcsel(b, is_special, nir_f2f32(b, value), bits);
}

static bool
lower_conversion(nir_builder *b, nir_instr *instr, void *data)
{
   nir_src *source;
   if (instr->type == nir_instr_type_alu) {
      nir_alu_instr *alu = nir_instr_as_alu(instr);
      source = &alu->src[0].src;
      if ((alu->op != nir_op_f2f16 && alu->op != nir_op_f2f16_rtne &&
           alu->op != nir_op_f2f16_rtz) ||
          nir_src_bit_size(*source) != 64)
         return false;
   } else if (instr->type == nir_instr_type_intrinsic) {
      nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
      source = &intr->src[0];
      if (intr->intrinsic != nir_intrinsic_convert_alu_types ||
          nir_intrinsic_src_type(intr) != nir_type_float64 ||
          nir_intrinsic_dest_type(intr) != nir_type_float16)
         return false;
      nir_intrinsic_set_src_type(intr, nir_type_float32);
   } else {
      return false;
   }

   b->cursor = nir_before_instr(instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_src_rewrite(source, round_to_odd_float(b, source->ssa));
   return true;
}

bool
trefoil_lower_double_to_half(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, lower_conversion, nir_metadata_control_flow, NULL);
}
