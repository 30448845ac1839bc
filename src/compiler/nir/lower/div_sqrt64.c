/* Division and square roots of doubles, correctly rounded, for a driver that only approximates
 * them.
 *
 * Both refine an estimate from floats until it is a few units out, and then find its exact
 * remainder with 64-bit integers: the remainder is small, so the bits that overflow cancel. Neither
 * needs a fused multiply-add, denormals, or the driver's own reciprocal of doubles.
 */

#include <math.h>

#include "passes.h"

#define FRACTION_BITS 52
#define EXPONENT_BIAS 1023
#define MAX_EXPONENT  2047
#define SIGN_BIT      BITFIELD64_BIT(63)
#define INFINITY_BITS ((uint64_t)MAX_EXPONENT << FRACTION_BITS)

/* A finite value that is not zero, as significand * 2^(exponent - 52), with bit 52 as the top bit.
 */
struct unpacked {
   nir_def *significand;
   nir_def *exponent;
};

static nir_def *
magnitude(nir_builder *b, nir_def *x)
{
   return nir_iand_imm(b, x, ~SIGN_BIT);
}

static nir_def *
is_ordinary(nir_builder *b, nir_def *x)
{
   return nir_ult_imm(b, nir_iadd_imm(b, magnitude(b, x), -1), INFINITY_BITS - 1);
}

static struct unpacked
unpack(nir_builder *b, nir_def *x)
{
   nir_def *biased = nir_u2u32(b, nir_ushr_imm(b, magnitude(b, x), FRACTION_BITS));
   nir_def *fraction = nir_iand_imm(b, x, BITFIELD64_MASK(FRACTION_BITS));
   nir_def *significand = nir_bcsel(b, nir_ieq_imm(b, biased, 0), fraction,
                                    nir_ior_imm(b, fraction, BITFIELD64_BIT(FRACTION_BITS)));
   nir_def *shift = nir_isub_imm(b, FRACTION_BITS, nir_ufind_msb(b, significand));
   return (struct unpacked){
      .significand = nir_ishl(b, significand, shift),
      .exponent = nir_iadd_imm(b, nir_isub(b, nir_imax_imm(b, biased, 1), shift), -EXPONENT_BIAS),
   };
}

/* The significand as a double, from 1 up to 2. */
static nir_def *
scaled(nir_builder *b, struct unpacked x)
{
   return nir_iadd_imm(b, x.significand, (uint64_t)(EXPONENT_BIAS - 1) << FRACTION_BITS);
}

static nir_def *
double_if(nir_builder *b, nir_def *condition, nir_def *x)
{
   return nir_bcsel(b, condition, nir_fadd(b, x, x), x);
}

/* x * 2^53 as an integer, for an x from just under 1 to just over 2. */
static nir_def *
to_fixed(nir_builder *b, nir_def *x)
{
   return nir_f2u64(b, nir_fmul_imm(b, x, 0x1p53));
}

/* The nearest integer to remainder * 2^-32 * factor, which is small. */
static nir_def *
correction(nir_builder *b, nir_def *remainder, nir_def *factor)
{
   nir_def *high = nir_i2f32(b, nir_unpack_64_2x32_split_y(b, remainder));
   nir_def *nearest = nir_ffloor(b, nir_fadd_imm(b, nir_fmul(b, high, factor), 0.5));
   return nir_i2i64(b, nir_f2i32(b, nearest));
}

/* Rounds fixed * 2^(exponent - 53), where bit 53 is the top bit. `inexact` says that it was cut. */
static nir_def *
round_and_pack(nir_builder *b, nir_def *fixed, nir_def *exponent, nir_def *inexact)
{
   nir_def *biased = nir_iadd_imm(b, exponent, EXPONENT_BIAS);
   nir_def *denormal_shift = nir_imin_imm(b, nir_imax_imm(b, nir_isub_imm(b, 1, biased), 0), 60);
   nir_def *kept = nir_ushr(b, fixed, denormal_shift);
   inexact = nir_ior(b, inexact, nir_ine(b, nir_ishl(b, kept, denormal_shift), fixed));

   /* Adding one carries only if the lowest bit, which is half a unit, is set. */
   nir_def *breaks_tie_up = nir_ior(b, inexact, nir_test_mask(b, kept, 2));
   nir_def *significand = nir_ushr_imm(b, nir_iadd(b, kept, nir_b2i64(b, breaks_tie_up)), 1);

   /* The significand's top bit adds the last one to the exponent. */
   nir_def *field = nir_iadd_imm(b, nir_imin_imm(b, nir_imax_imm(b, biased, 1), MAX_EXPONENT), -1);
   nir_def *bits = nir_iadd(b, nir_ishl_imm(b, nir_u2u64(b, field), FRACTION_BITS), significand);
   return nir_umin(b, bits, nir_imm_int64(b, INFINITY_BITS));
}

/* The quotient's magnitude, where either is zero, infinite or NaN. */
static nir_def *
special_quotient(nir_builder *b, nir_def *x, nir_def *y)
{
   x = magnitude(b, x);
   y = magnitude(b, y);
   nir_def *is_nan = nir_ior(b, nir_ugt_imm(b, nir_umax(b, x, y), INFINITY_BITS), nir_ieq(b, x, y));
   nir_def *result =
      nir_bcsel(b, nir_ult(b, x, y), nir_imm_double(b, 0), nir_imm_double(b, INFINITY));
   return nir_bcsel(b, is_nan, nir_imm_double(b, NAN), result);
}

static nir_def *
build_div(nir_builder *b, nir_def *x, nir_def *y)
{
   const struct unpacked dividend = unpack(b, x);
   const struct unpacked divisor = unpack(b, y);

   /* Doubling the smaller dividend puts the quotient between 1 and 2. */
   nir_def *is_smaller = nir_ult(b, dividend.significand, divisor.significand);
   nir_def *doubled = nir_b2i32(b, is_smaller);
   nir_def *exponent = nir_isub(b, nir_isub(b, dividend.exponent, divisor.exponent), doubled);
   nir_def *numerator = nir_ishl(b, dividend.significand, nir_iadd_imm(b, doubled, 53));

   nir_def *d = scaled(b, divisor);
   nir_def *rough = nir_frcp(b, nir_f2f32(b, d));
   nir_def *reciprocal = nir_f2f64(b, rough);
   for (unsigned i = 0; i < 2; i++)
      reciprocal = nir_fmul(b, reciprocal, nir_fsub_imm(b, 2, nir_fmul(b, d, reciprocal)));

   nir_def *q = to_fixed(b, nir_fmul(b, double_if(b, is_smaller, scaled(b, dividend)), reciprocal));
   nir_def *remainder = nir_isub(b, numerator, nir_imul(b, q, divisor.significand));
   q = nir_iadd(b, q, correction(b, remainder, nir_fmul_imm(b, rough, 0x1p-20)));
   remainder = nir_isub(b, numerator, nir_imul(b, q, divisor.significand));
   q = nir_isub(b, q, nir_b2i64(b, nir_ilt_imm(b, remainder, 0)));

   nir_def *quotient = round_and_pack(b, q, exponent, nir_ine_imm(b, remainder, 0));
   quotient = nir_bcsel(b, nir_iand(b, is_ordinary(b, x), is_ordinary(b, y)), quotient,
                        special_quotient(b, x, y));
   return nir_ior(b, quotient, nir_iand_imm(b, nir_ixor(b, x, y), SIGN_BIT));
}

static nir_def *
build_sqrt(nir_builder *b, nir_def *x)
{
   /* Doubling it makes an odd exponent even, and leaves the root between 1 and 2. */
   const struct unpacked radicand = unpack(b, x);
   nir_def *odd = nir_iand_imm(b, radicand.exponent, 1);
   nir_def *square = nir_ishl(b, radicand.significand, nir_iadd_imm(b, odd, 54));

   nir_def *s = double_if(b, nir_i2b(b, odd), scaled(b, radicand));
   nir_def *rough = nir_frsq(b, nir_f2f32(b, s));
   nir_def *reciprocal = nir_f2f64(b, rough);
   for (unsigned i = 0; i < 2; i++) {
      nir_def *near_one = nir_fmul(b, s, nir_fmul(b, reciprocal, reciprocal));
      reciprocal = nir_fmul(b, reciprocal, nir_fsub_imm(b, 1.5, nir_fmul_imm(b, near_one, 0.5)));
   }

   nir_def *q = to_fixed(b, nir_fmul(b, s, reciprocal));
   nir_def *remainder = nir_isub(b, square, nir_imul(b, q, q));
   q = nir_iadd(b, q, correction(b, remainder, nir_fmul_imm(b, rough, 0x1p-22)));
   remainder = nir_isub(b, square, nir_imul(b, q, q));
   q = nir_isub(b, q, nir_b2i64(b, nir_ilt_imm(b, remainder, 0)));

   nir_def *root =
      round_and_pack(b, q, nir_ishr_imm(b, radicand.exponent, 1), nir_ine_imm(b, remainder, 0));
   root = nir_bcsel(b, is_ordinary(b, x), root, x);
   return nir_bcsel(b, nir_ugt_imm(b, x, SIGN_BIT), nir_imm_double(b, NAN), root);
}

static bool
lower(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->def.bit_size != 64 || (alu->op != nir_op_fdiv && alu->op != nir_op_frcp &&
                                   alu->op != nir_op_fsqrt && alu->op != nir_op_frsq))
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   if (alu->op == nir_op_fsqrt || alu->op == nir_op_frsq)
      x = build_sqrt(b, x);
   if (alu->op == nir_op_frcp || alu->op == nir_op_frsq)
      x = build_div(b, nir_replicate(b, nir_imm_double(b, 1), x->num_components), x);
   if (alu->op == nir_op_fdiv)
      x = build_div(b, x, nir_ssa_for_alu_src(b, alu, 1));
   nir_def_replace(&alu->def, x);
   return true;
}

bool
trefoil_lower_div_sqrt64(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, lower, nir_metadata_control_flow, NULL);
}

bool
trefoil_approximates_div_sqrt64(const nir_shader_compiler_options *options)
{
   const nir_lower_doubles_options estimated =
      nir_lower_ddiv | nir_lower_drcp | nir_lower_dsqrt | nir_lower_drsq;
   return options->lower_fdiv || options->lower_fsqrt || options->lower_doubles_options & estimated;
}
