/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * If a kernel has a 64-bit division anywhere, it miscompiles unrelated operations, such as a
 * saturating sum, the absolute value of a byte, and the bit count of a short. nir_lower_int64 would
 * take 64 steps for each division, and this takes four.
 */

#include "passes.h"

/* The roundings in a step come to less than this, so that it never takes too much. Each step then
 * finds 19 bits of the quotient, and four leave at most one divisor in the remainder.
 */
#define MARGIN 0x1p-20
#define STEPS  4

static nir_def *
divide_longs(nir_builder *b, nir_def *remainder, nir_def *divisor)
{
   nir_def *reciprocal = nir_fdiv(b, nir_imm_float(b, 1 - MARGIN), nir_u2f32(b, divisor));
   nir_def *quotient = nir_imm_int64(b, 0);
   for (unsigned i = 0; i < STEPS; i++) {
      nir_def *part = nir_f2u64(b, nir_fmul(b, nir_u2f32(b, remainder), reciprocal));
      quotient = nir_iadd(b, quotient, part);
      remainder = nir_isub(b, remainder, nir_imul(b, part, divisor));
   }
   return nir_iadd(b, quotient, nir_b2i64(b, nir_uge(b, remainder, divisor)));
}

/* Most such divisions are of a size_t that would fit in 32 bits. */
static nir_def *
divide(nir_builder *b, nir_def *x, nir_def *y)
{
   nir_push_if(b, nir_ieq_imm(b, nir_unpack_64_2x32_split_y(b, nir_ior(b, x, y)), 0));
   nir_def *small = nir_u2u64(b, nir_udiv(b, nir_u2u32(b, x), nir_u2u32(b, y)));
   nir_push_else(b, NULL);
   nir_def *large = divide_longs(b, x, y);
   nir_pop_if(b, NULL);
   return nir_if_phi(b, small, large);
}

/* The signed ones have become these by now. */
static bool
is_long_division(const nir_instr *instr, const void *data)
{
   if (instr->type != nir_instr_type_alu || nir_instr_as_alu(instr)->def.bit_size != 64)
      return false;
   const nir_op op = nir_instr_as_alu(instr)->op;
   return op == nir_op_udiv || op == nir_op_umod;
}

static nir_def *
lower(nir_builder *b, nir_instr *instr, void *data)
{
   nir_alu_instr *alu = nir_instr_as_alu(instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;

   nir_def *results[NIR_MAX_VEC_COMPONENTS];
   for (unsigned i = 0; i < alu->def.num_components; i++) {
      nir_def *x = nir_channel(b, alu->src[0].src.ssa, alu->src[0].swizzle[i]);
      nir_def *y = nir_channel(b, alu->src[1].src.ssa, alu->src[1].swizzle[i]);
      nir_def *quotient = divide(b, x, y);
      results[i] = alu->op == nir_op_udiv ? quotient : nir_isub(b, x, nir_imul(b, quotient, y));
   }
   return nir_vec(b, results, alu->def.num_components);
}

bool
trefoil_lower_long_division(nir_shader *nir)
{
   return nir_shader_lower_instructions(nir, is_long_division, lower, NULL);
}
