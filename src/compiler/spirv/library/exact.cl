/* Functions whose results are exact or rounded once. libclc 15's of floats flush denormals. */

static float ldexp_float(float x, int n)
{
   int exponent;
   const float significand = split_float(fabs(x), 1, &exponent);
   const float result = scale_float(significand, clamp(exponent + clamp(n, -512, 512), -250, 250));
   /* Doubling flushes a denormal that the device has taken for zero. */
   return x == 0 || !isfinite(x) ? 2 * x : copysign(result, x);
}

/* Only these two roots can be denormal. */
static float rootn_float(float x, int n)
{
   return n == 1 ? x : n == -1 ? 1 / x : rootn(x, n);
}

/* These three compare bits, since a comparison of floats may take a denormal for zero. */
static float nextafter_float(float x, float y)
{
   const int from = as_int(fabs(x)), to = as_int(fabs(y));
   const bool grows = to > from && signbit(x) == signbit(y);
   if (isunordered(x, y))
      return x + y;
   if (as_int(x) == as_int(y) || (from | to) == 0)
      return y;
   return from == 0 ? copysign(as_float(1), y) : as_float(as_int(x) + (grows ? 1 : -1));
}

static float maxmag_float(float x, float y)
{
   const int a = as_int(fabs(x)), b = as_int(fabs(y));
   return isunordered(x, y) || a == b ? fmax(x, y) : a > b ? x : y;
}

static float minmag_float(float x, float y)
{
   const int a = as_int(fabs(x)), b = as_int(fabs(y));
   return isunordered(x, y) || a == b ? fmin(x, y) : a < b ? x : y;
}

/* Whether the next quotient is nearer, or is as near and even. */
#define ROUNDS_UP(rest, divisor, quotient)                                       \
   (rest > divisor - rest || (rest == divisor - rest && quotient & 1))

/* Long division of magnitudes, which gives the remainder and the quotient's lowest bits. It rounds
 * the quotient before it scales the remainder, which the device may then flush.
 */
static float divide_float(float x, float y, bool to_nearest, uint *quotient)
{
   *quotient = 0;
   if (!isfinite(x) || !(y > 0))
      return NAN;
   if (x == 0)
      return 0;

   int exponent_x, exponent_y;
   float rest = split_float(x, 1, &exponent_x) / 2;
   const float divisor = split_float(y, 1, &exponent_y);
   if (isinf(y) || exponent_x < exponent_y - 1)
      return x;
   for (int i = exponent_y; i <= exponent_x; i++) {
      rest += rest;
      *quotient += *quotient + (rest >= divisor);
      rest -= rest >= divisor ? divisor : 0;
   }
   const bool rounds_up = to_nearest && ROUNDS_UP(rest, divisor, *quotient);
   *quotient += rounds_up;
   return scale_float(rounds_up ? rest - divisor : rest, exponent_y);
}

/* The same, with 23 bits of the quotient in each step. A digit's products with both parts of the
 * divisor are exact, and since it is the nearest digit, so are the differences. libclc 15's
 * overflows near the top of the range.
 */
static double divide_double(double x, double y, bool to_nearest, uint *quotient)
{
   int exponent_x, exponent_y;
   double rest = split_double(x, 1, &exponent_x);
   const double divisor = split_double(y, 1, &exponent_y), reciprocal = 1 / divisor;
   const double high = as_double(as_ulong(divisor) & ~0x7fffffful), low = divisor - high;
   const bool is_defined = x < INFINITY && y > 0, divides = is_defined && x >= y;
   uint digits = 0;
   int left = divides ? exponent_x - exponent_y : 0;
   do {
      const int step = min(left, 23);
      rest *= power_of_two(step);
      const double rounded = mad(rest, reciprocal, ROUNDER_DOUBLE), digit = rounded - ROUNDER_DOUBLE;
      rest = mad(-digit, low, mad(-digit, high, rest));
      digits = (digits << step) + (uint)as_ulong(rounded);
      left -= step;
   } while (left > 0);

   *quotient = divides ? digits - (rest < 0) : 0;
   rest = (rest < 0 ? rest + divisor : rest) * power_of_two(exponent_y >> 1) *
          power_of_two(exponent_y - (exponent_y >> 1));
   rest = divides ? rest : is_defined ? x : NAN;

   const bool rounds_up = to_nearest && ROUNDS_UP(rest, y, *quotient);
   *quotient += rounds_up;
   return rounds_up ? rest - y : rest;
}

/* `quotient` is the second result of remquo. */
#define REMAINDERS(T)                                                            \
   static T fmod_##T(T x, T y)                                                   \
   {                                                                             \
      uint quotient;                                                             \
      return copysign(divide_##T(fabs(x), fabs(y), false, &quotient), x);        \
   }                                                                             \
   static T remainder_##T(T x, T y)                                              \
   {                                                                             \
      uint quotient;                                                             \
      const T rest = divide_##T(fabs(x), fabs(y), true, &quotient);              \
      return signbit(x) ? -rest : rest;                                          \
   }                                                                             \
   static int quotient_##T(T x, T y)                                             \
   {                                                                             \
      uint quotient;                                                             \
      divide_##T(fabs(x), fabs(y), true, &quotient);                             \
      return signbit(x) == signbit(y) ? quotient & 127 : -(quotient & 127);      \
   }

REMAINDERS(float)
REMAINDERS(double)

/* The product is exact in the wider type, and so is Knuth's error of the sum. That error rounds the
 * sum to odd, so that rounding it again sees a tie only where there is one.
 */
#define FMA_THROUGH(T, Wide, Bits)                                               \
   static T fma_##T(T a, T b, T c)                                               \
   {                                                                             \
      const Wide product = (Wide)a * b, sum = product + c, from_c = sum - product; \
      const Wide error = (product - (sum - from_c)) + (c - from_c);              \
      const Bits truncated = as_##Bits(sum) - ((sum < 0) != (error < 0));        \
      return fabs(error) > 0 ? as_##Wide(truncated | 1) : sum;                   \
   }

FMA_THROUGH(half, float, uint)
FMA_THROUGH(float, double, ulong)

/* A 128-bit number is a ulong2, low half first. Bits that are shifted out stick to the lowest. */
static ulong2 shift_right(ulong2 n, int by)
{
   if (by >= 64) {
      n = (ulong2)(n.y | (n.x != 0), 0);
      by = min(by - 64, 63);
   }
   return by ? (ulong2)(n.x >> by | n.y << (64 - by) | (n.x << (64 - by) != 0), n.y >> by) : n;
}

static ulong2 shift_left(ulong2 n, int by)
{
   if (by >= 64) {
      n = (ulong2)(0, n.x);
      by -= 64;
   }
   return by ? (ulong2)(n.x << by, n.y << by | n.x >> (64 - by)) : n;
}

static ulong2 negate(ulong2 n)
{
   return (ulong2)(-n.x, ~n.y + (n.x == 0));
}

/* |x| is the result times 2^exponent, and bit 62 is the result's highest. */
static ulong significand(double x, int *exponent)
{
   const int field = as_ulong(x) >> 52 & 0x7ff;
   const ulong bits = (as_ulong(x) & 0xfffffffffffff) | (ulong)(field != 0) << 52;
   const int shift = clz(bits) - 1;
   *exponent = max(field, 1) - 1075 - shift;
   return bits << shift;
}

/* For a driver that splits ffma into fmul and fadd. */
static double fma_double(double a, double b, double c)
{
   if (!isfinite(a) || !isfinite(b) || as_ulong(a) << 1 == 0 || as_ulong(b) << 1 == 0)
      return a * b + c;
   if (!isfinite(c))
      return c;

   /* Both terms are below 2^126, with at least 20 zero bits at the bottom. */
   int exponent_a, exponent_b, exponent_c;
   const ulong x = significand(a, &exponent_a);
   const ulong y = significand(b, &exponent_b);
   const ulong z = significand(c, &exponent_c);
   exponent_c = z ? exponent_c - 63 : -10000;
   int exponent = max(exponent_a + exponent_b, exponent_c);
   const ulong2 product =
      shift_right((ulong2)(x * y, mul_hi(x, y)), exponent - exponent_a - exponent_b);
   ulong2 sum = shift_right((ulong2)(0, z >> 1), exponent - exponent_c);

   ulong sign = (as_ulong(a) ^ as_ulong(b)) & 1ul << 63;
   if ((long)(sign ^ as_ulong(c)) < 0)
      sum = negate(sum);
   sum += product;
   sum.y += sum.x < product.x;
   if ((long)sum.y < 0) {
      sum = negate(sum);
      sign ^= 1ul << 63;
   }
   if (!(sum.x | sum.y))
      return 0;

   /* With its highest bit at 126, the sum has 53 bits to keep, and two to round by. */
   const int shift = (sum.y ? clz(sum.y) : 64 + clz(sum.x)) - 1;
   const int field = exponent - shift + 126 + 1023;
   const ulong bits = shift_right(shift_left(sum, shift), 72 + max(1 - field, 0)).x;
   const ulong rounded = (bits + 1 + (bits >> 2 & 1)) >> 2;
   return as_double(sign | (field >= 0x7ff ? 0x7fful << 52
                                           : ((ulong)max(field - 1, 0) << 52) + rounded));
}
