/* Built-in functions that Trefoil supplies itself. library.rs appends a use of one of the macros
 * for each function that a module calls, so nothing else here is compiled to SPIR-V.
 */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define UNARY(name, T, function) T name(T x) { return function(x); }
#define TERNARY(name, T, function) T name(T a, T b, T c) { return function(a, b, c); }

/* libclc 15's tgamma is exp(lgamma(x)), which loses a bit for each bit of the logarithm's integer
 * part.
 *
 * Below 12, exact steps of 1 lead to the Taylor series of 1 / gamma(1 + r) for |r| <= 1/2. Above 12
 * is Stirling's series, with the power in two halves that cannot overflow. Past `limit` every
 * result is zero or infinite.
 */
#define TAYLOR { \
   1.0, 0.5772156649015329, -0.6558780715202539, \
   -0.04200263503409524, 0.16653861138229148, -0.04219773455554433, \
   -0.009621971527876973, 0.0072189432466631, -0.0011651675918590652, \
   -0.00021524167411495098, 0.0001280502823881162, -2.013485478078824e-05, \
   -1.2504934821426706e-06, 1.133027231981696e-06, -2.056338416977607e-07, \
   6.116095104481416e-09, 5.002007644469223e-09, -1.18127457048702e-09, \
   1.0434267116911005e-10, 7.782263439905071e-12, -3.696805618642206e-12, \
}
#define STIRLING \
   {1.0 / 12, -1.0 / 360, 1.0 / 1260, -1.0 / 1680, 1.0 / 1188, -691.0 / 360360, 1.0 / 156}

#define TGAMMA(T, terms, limit)                                                  \
   static constant T taylor_##T[] = TAYLOR, stirling_##T[] = STIRLING;           \
   static T tgamma_##T(T x)                                                      \
   {                                                                             \
      const T nearest = rint(x), r = x - nearest;                                \
      T sum = 0;                                                                 \
      if (x < 0 && r == 0)                                                       \
         return NAN;                                                             \
      if (fabs(x) < 12) {                                                        \
         T product = nearest > 0 ? 1 : x;                                        \
         for (int i = terms - 1; i >= 0; i--)                                    \
            sum = sum * r + taylor_##T[i];                                       \
         for (int i = 1; i < (nearest > 0 ? nearest : 1 - nearest); i++)         \
            product *= nearest > 0 ? x - i : x + i;                              \
         return nearest > 0 ? product / sum : 1 / (product * sum);               \
      }                                                                          \
      const T a = fabs(x) > limit ? limit : fabs(x);                             \
      for (int i = 6; i >= 0; i--)                                               \
         sum = sum / (a * a) + stirling_##T[i];                                  \
      const T root = pow(a, a / 2 - (T)0.25);                                    \
      const T rest = root * exp(-a) * exp(sum / a) * (T)2.5066282746310005;      \
      return x > 0 ? rest * root : (T)M_PI / (a * sinpi(x) * rest) / root;       \
   }

TGAMMA(float, 12, 45)
TGAMMA(double, 21, 200)

/* libclc 15's erfc rounds x * x + 0.5625, which costs up to 48 ulps once that is an exponent.
 *
 * With u = a / (2 + a), erfc(a) is (1 - u) * exp(u * q(u) - a * a). The polynomial is a fit of q by
 * least squares, at Chebyshev's points. The square of a's upper 12 bits is exact.
 */
static constant float erfc_fit[] = {
   -1.3435881f,  -0.0033968026f, 0.38553566f, -0.020725997f, -0.27418056f,
   -0.01645452f, 0.25138453f,    0.08795252f, -0.19327596f,  -0.15005618f,
};

static float erfc_float(float x)
{
   const float a = fabs(x) > 11 ? 11 : fabs(x), u = a / (2 + a);
   const float upper = as_float(as_uint(a) & 0xfffff000);
   float q = 0;
   for (int i = 9; i >= 0; i--)
      q = q * (u - 0.5f) + erfc_fit[i];
   const float rest = exp(u * q - (a - upper) * (a + upper)) * (2 / (2 + a));
   const float result = exp(-upper * upper) * rest;
   return x < 0 ? 2 - result : result;
}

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

/* For a driver that rounds the product before it adds. */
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

static uint linear_id(uint x, uint y, uint z)
{
   return (z * (uint)get_local_size(1) + y) * (uint)get_local_size(0) + x;
}

#define OWN_ID linear_id(get_local_id(0), get_local_id(1), get_local_id(2))

#define BROADCAST(name, T)                                                       \
   T name(local uint *memory, T value, uint x, uint y, uint z)                   \
   {                                                                             \
      local T *slot = (local T *)memory;                                         \
      if (OWN_ID == linear_id(x, y, z))                                          \
         *slot = value;                                                          \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      value = *slot;                                                             \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      return value;                                                              \
   }

/* How many slots, from the first, go into a work-item's result. */
#define REDUCE(id, size) (size)
#define INCLUSIVE_SCAN(id, size) ((id) + 1)
#define EXCLUSIVE_SCAN(id, size) (id)

/* The first few work-items each scan a run of slots, and then every work-item joins the runs that
 * it needs. That takes three barriers whatever the size, and assumes nothing about sub-groups. An
 * odd run keeps those work-items in different banks.
 */
#define RUN 33
#define ADD(a, b) ((a) + (b))
#define COMBINE(name, T, operator, identity, operation)                          \
   T name(local uint *memory, T value)                                           \
   {                                                                             \
      local T *slots = (local T *)memory;                                        \
      const uint id = OWN_ID, size = linear_id(0, 0, get_local_size(2));         \
      slots[id] = value;                                                         \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      for (uint i = id * RUN + 1; i < min(size, id * RUN + RUN); i++)            \
         slots[i] = operator(slots[i - 1], slots[i]);                            \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      const uint count = operation(id, size);                                    \
      value = count ? slots[count - 1] : (T)(identity);                          \
      for (uint end = RUN; end < count; end += RUN)                              \
         value = operator(slots[end - 1], value);                                \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      return value;                                                              \
   }
