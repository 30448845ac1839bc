/* The commonest functions, for SIMD lanes: no table to gather from, and no branch except for the
 * sine of a huge angle. They keep OpenCL's bounds whether or not `mad` is fused.
 *
 * Each polynomial is a minimax fit of relative error over the range that its comment gives. A
 * constant in several parts has a short first one, so that its multiples are exact.
 */

/* Adding it to a float rounds that to an integer, which is then in the sum's lowest bits. */
#define ROUNDER 0x1.8p23f
#define ROUNDER_DOUBLE 0x1.8p52

#define LN_2_HIGH 0x1.62e4p-1f
#define LN_2_LOW 0x1.7f7d1cp-20f
#define LOG10_2_HIGH 0x1.344p-2f
#define LOG10_2_LOW 0x1.3509f8p-18f
#define LN_2_HIGH_DOUBLE 0x1.62e42fefa4p-1
#define LN_2_LOW_DOUBLE -0x1.8432a1b0e2634p-43

/* Unlike `clamp`, it keeps a NaN. */
#define LIMIT(x, limit) ((x) < -(limit) ? -(limit) : (x) > (limit) ? (limit) : (x))

/* e^r * 2^n for |r| <= ln(2) / 2, where `rounded` is n + ROUNDER. */
static float exp_reduced(float r, float rounded)
{
   float p = mad(r, 0.0013822968f, 0.008368837f);
   p = mad(r, p, 0.041668244f);
   p = mad(r, p, 0.1666652f);
   p = mad(r, p, 0.49999994f);
   return scale_float(1 + mad(r * r, p, r), as_int(rounded) - as_int(ROUNDER));
}

static float exp_float(float x)
{
   x = LIMIT(x, 110.0f);
   const float rounded = mad(x, M_LOG2E_F, ROUNDER), n = rounded - ROUNDER;
   return exp_reduced(mad(n, -LN_2_LOW, mad(n, -LN_2_HIGH, x)), rounded);
}

static float exp2_float(float x)
{
   x = LIMIT(x, 160.0f);
   const float rounded = x + ROUNDER, n = rounded - ROUNDER;
   return exp_reduced((x - n) * M_LN2_F, rounded);
}

static float exp10_float(float x)
{
   x = LIMIT(x, 50.0f);
   const float rounded = mad(x, 3.321928f, ROUNDER), n = rounded - ROUNDER;
   return exp_reduced(mad(n, -LOG10_2_LOW, mad(n, -LOG10_2_HIGH, x)) * M_LN10_F, rounded);
}

static double exp_double(double x)
{
   x = LIMIT(x, 750.0);
   const double rounded = mad(x, M_LOG2E, ROUNDER_DOUBLE), n = rounded - ROUNDER_DOUBLE;
   const double r = mad(n, -LN_2_LOW_DOUBLE, mad(n, -LN_2_HIGH_DOUBLE, x));
   double p = mad(r, 2.5004402574784484e-08, 2.763061920833175e-07);
   p = mad(r, p, 2.7557573559169372e-06);
   p = mad(r, p, 2.4801492072204396e-05);
   p = mad(r, p, 0.00019841269520040952);
   p = mad(r, p, 0.0013888888944616454);
   p = mad(r, p, 0.008333333333488561);
   p = mad(r, p, 0.04166666666652636);
   p = mad(r, p, 0.16666666666666421);
   p = mad(r, p, 0.5000000000000011);

   /* The shifts leave only the lowest bits, of n and of its half. */
   const ulong bits = as_ulong(rounded), first = bits >> 1;
   return (1 + mad(r * r, p, r)) * as_double((first + 1023) << 52) *
          as_double((bits - first + 1023) << 52);
}

/* ln(x / 2^exponent), of a quotient from sqrt(1/2) to sqrt(2). */
static float log_reduced(float x, float *exponent)
{
   int n;
   const float f = split_float(x, M_SQRT1_2_F, &n) - 1;
   float p = mad(f, 0.08739752f, -0.14310855f);
   p = mad(f, p, 0.14917518f);
   p = mad(f, p, -0.16569917f);
   p = mad(f, p, 0.19962063f);
   p = mad(f, p, -0.25001788f);
   p = mad(f, p, 0.3333395f);
   p = mad(f, p, -0.4999999f);
   *exponent = n;
   return mad(f * f, p, f);
}

/* A logarithm of x, given what it is if x is positive and finite. */
#define LOGARITHM(x, usual) ((x) == 0 ? -INFINITY : (x) < 0 ? NAN : (x) < INFINITY ? (usual) : (x))

static float log_float(float x)
{
   float n;
   const float rest = log_reduced(x, &n), usual = mad(n, LN_2_HIGH, mad(n, LN_2_LOW, rest));
   return LOGARITHM(x, usual);
}

static float log2_float(float x)
{
   float n;
   const float rest = log_reduced(x, &n), usual = mad(rest, M_LOG2E_F, n);
   return LOGARITHM(x, usual);
}

static float log10_float(float x)
{
   float n;
   const float rest = log_reduced(x, &n);
   const float usual = mad(n, LOG10_2_HIGH, mad(rest, M_LOG10E_F, n * LOG10_2_LOW));
   return LOGARITHM(x, usual);
}

/* With s = f / (2 + f), ln(1 + f) is 2 * atanh(s), and 2 * s is f - s * f. */
static double log_double(double x)
{
   int exponent;
   const double f = split_double(x, M_SQRT1_2, &exponent) - 1, n = exponent;
   const double s = f / (2 + f), z = s * s;
   double p = mad(z, 0.14796595524695874, 0.15313981034928867);
   p = mad(z, p, 0.18183567290158748);
   p = mad(z, p, 0.22222198509869562);
   p = mad(z, p, 0.2857142874309022);
   p = mad(z, p, 0.39999999999410935);
   p = mad(z, p, 0.6666666666666735);
   const double usual = mad(n, LN_2_HIGH_DOUBLE, f + mad(s, mad(z, p, -f), n * LN_2_LOW_DOUBLE));
   return LOGARITHM(x, usual);
}

/* log2(x) to 28 bits, as the sum of `low` and a result of 12 bits. It takes atanh as log_double does. */
static float log2_extended(float x, float *low)
{
   int exponent;
   const float f = split_float(x, M_SQRT1_2_F, &exponent) - 1, f_high = upper_12_bits(f);
   const float reciprocal = 1 / (2 + f), s = f * reciprocal, z = s * s, s_high = upper_12_bits(s);
   const float s_low =
      mad(-s_high, f - f_high, mad(-s_high, f_high, mad(s_high, -2.0f, f))) * reciprocal;

   /* 2 / ln(2) is 0x1.716p1 - 0x1.7135a8p-12. */
   const float p = mad(z, mad(z, 0.43090078f, 0.57675654f), 0.96179825f);
   const float head = 0x1.716p1f * s_high;
   const float tail = mad(s * z, p, mad(s_low, 2 * M_LOG2E_F, -0x1.7135a8p-12f * s_high));
   const float high = upper_12_bits(exponent + head + tail);
   *low = exponent - high + head + tail;
   return high;
}

/* For an x that is not negative. It is 1 for 0^0 and the like. */
static float power(float x, float y)
{
   float low;
   const float high = log2_extended(x, &low);
   const float limited = LIMIT(y, 0x1p40f), y_high = upper_12_bits(limited);
   const float head = y_high * high, tail = mad(limited, low, (limited - y_high) * high);
   const float sum = head + tail, rounded = sum + ROUNDER, n = rounded - ROUNDER;
   const float usual = exp_reduced((head - n + tail) * M_LN2_F, rounded);

   const bool is_extreme = x == 0 || x == INFINITY || fabs(sum) > 160;
   const float extreme = (x < 1) == (y < 0) ? INFINITY : 0;
   return x == 1 || y == 0 ? 1 : isunordered(x, y) ? NAN : is_extreme ? extreme : usual;
}

static float pow_float(float x, float y)
{
   const float result = power(fabs(x), y);
   const bool is_integer = rint(y) == y, is_odd = is_integer && rint(y / 2) != y / 2;
   return x < 0 && x != -INFINITY && !is_integer ? NAN : is_odd ? copysign(result, x) : result;
}

static float powr_float(float x, float y)
{
   const bool is_undefined = x < 0 || isunordered(x, y) || (x == 1 && isinf(y)) ||
                             (y == 0 && (x == 0 || x == INFINITY));
   const float result = power(fabs(x), y);
   return is_undefined ? NAN : result;
}

/* Payne and Hanek's reduction. It multiplies by the 96 bits of 2 / pi that decide the quadrant and
 * the remainder, and keeps 62 bits after the point.
 */
static float reduce_huge_angle(float x, uint *quadrant)
{
   const uint significand = (as_uint(x) & 0x7fffff) | 0x800000, start = (as_uint(x) >> 23) - 120;
   const uint4 words = start < 32    ? (uint4)(0, 0xa2f9836e, 0x4e441529, 0xfc2757d1)
                       : start < 64  ? (uint4)(0xa2f9836e, 0x4e441529, 0xfc2757d1, 0xf534ddc0)
                       : start < 96  ? (uint4)(0x4e441529, 0xfc2757d1, 0xf534ddc0, 0xdb629599)
                       : start < 128 ? (uint4)(0xfc2757d1, 0xf534ddc0, 0xdb629599, 0x3c439041)
                                     : (uint4)(0xf534ddc0, 0xdb629599, 0x3c439041, 0xfe5163ab);
   const uint3 bits = words.xyz << start % 32 | words.yzw >> 1 >> (31 - start % 32);
   const uint middle = significand * bits.y, low = middle + mul_hi(significand, bits.z);
   const uint high =
      significand * bits.x + mul_hi(significand, bits.y) + (low < middle) + (low >> 31);

   /* Both halves are taken as signed, so that a remainder just below zero does not cancel. */
   *quadrant = (high + (1u << 29)) >> 30;
   const int fraction = high - (*quadrant << 30), upper = (fraction + 32) & ~63;
   const float lower = mad((float)(int)low, 0x1p-32f, (float)(fraction - upper));
   const float rest = mad((float)upper, -0x1.777a5cp-55f, lower * 0x1.921fb6p-30f);
   return isfinite(x) ? mad((float)upper, 0x1.921fb6p-30f, rest) : NAN;
}

/* The sine of x + turns * pi / 2, for an x that is not negative. */
static float sine(float x, uint turns)
{
   const float rounded = mad(x, M_2_PI_F, ROUNDER), n = rounded - ROUNDER;
   uint quadrant = as_uint(rounded);
   float r = mad(n, 0x1.2aep-18f, mad(n, -0x1.922p0f, x));
   r = mad(n, -0x1.184698p-44f, mad(n, 0x1.deap-31f, r));
   if (x > 0x1p12f)
      r = reduce_huge_angle(x, &quadrant);
   quadrant += turns;

   /* For |r| <= pi / 4. */
   const float z = r * r;
   const float odd = mad(z, mad(z, -0.00019518187f, 0.008332189f), -0.16666655f);
   const float even = mad(z, mad(z, mad(z, 2.4431843e-05f, -0.0013887307f), 0.041666646f), -0.5f);
   const float result = quadrant & 1 ? mad(z, even, 1.0f) : mad(z * r, odd, r);
   return as_float(as_uint(result) ^ (quadrant & 2) << 30);
}

static float sin_float(float x)
{
   return as_float(as_uint(sine(fabs(x), 0)) ^ (as_uint(x) & 0x80000000));
}

static float cos_float(float x)
{
   return sine(fabs(x), 1);
}
