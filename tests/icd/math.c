/* The math functions that Trefoil implements or corrects, against the host's. */
#include <float.h>
#include <math.h>

#include "harness.h"

#define COUNT 4096

static cl_ulong
random_bits(void)
{
   static cl_ulong state = 1;
   state ^= state << 13;
   state ^= state >> 7;
   state ^= state << 17;
   return state;
}

/* Between -1 and 1. */
static double
random_double(void)
{
   return (cl_long)random_bits() * 0x1p-63;
}

/* Replaces each `a` by an expression of the doubles `a`, `b` and `c`. */
static void
evaluate(const char *expression, double (*values)[3])
{
   char source[384];
   CHECK(has_extension("cl_khr_fp64"));
   snprintf(source, sizeof(source),
            "kernel void k(global double *v) { v += 3 * get_global_id(0);"
            "double a = v[0], b = v[1], c = v[2]; v[0] = %s; }",
            expression);
   cl_kernel k = kernel(source);
   cl_mem buffer =
      CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, COUNT * sizeof(*values), values);
   ARG(k, 0, buffer);
   launch(k, COUNT);
   OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, COUNT * sizeof(*values), values, NO_EVENTS));
}

/* For arguments within `range` of zero, and results with `digits` bits. */
static void
check_accuracy(const char *expression, long double (*reference)(long double), double range,
               int digits, int ulps)
{
   static double values[COUNT][3], arguments[COUNT];
   for (int i = 0; i < COUNT; i++) {
      const double argument = random_double() * range / (i % 2 ? 1 : 16);
      values[i][0] = arguments[i] = digits == FLT_MANT_DIG ? (float)argument : argument;
   }
   evaluate(expression, values);
   for (int i = 0; i < COUNT; i++) {
      const long double expected = reference(arguments[i]);
      const int close = isnan(expected) ? isnan(values[i][0])
                                        : fabsl(values[i][0] - expected) <=
                                             ldexpl(ulps, ilogbl(expected) + 1 - digits);
      if (!close)
         FAIL("%s is %a for %a, not %La", expression, values[i][0], arguments[i], expected);
   }
}

ALSO_AS("avx", "llvmpipe", "GALLIUM_OVERRIDE_CPU_CAPS=avx")
CASE(fma_of_doubles_rounds_once)
{
   static double values[COUNT][3] = {
      {DBL_MAX, 2, -DBL_MAX},
      {DBL_MAX, 2, -INFINITY},
      {0x1p-1074, 0.5, 0x1p-1074},
      {-0.0, 1, -0.0},
      {3, 5, -15},
      {0x1p-600, -0x1p-600, 0},
      {DBL_MAX, 1, 0x1p970},
      {1 + 0x1p-52, 1.5, -0x1p-900},
   };
   static double expected[COUNT];
   for (int i = 0; i < COUNT; i++) {
      double *v = values[i];
      if (i >= 8) {
         /* Sums that cancel, terms that overlap in part, and results that are denormal. */
         v[0] = ldexp(random_double(), i % 3 ? 100 : -520);
         v[1] = ldexp(random_double(), i % 3 ? -40 : -510);
         v[2] = i % 2 ? -v[0] * v[1]
                      : ldexp(v[0] * random_double() * v[1], (int)(random_bits() % 240) - 120);
      }
      expected[i] = fma(v[0], v[1], v[2]);
   }
   evaluate("fma((double2)(c, a), b, c).y", values);
   for (int i = 0; i < COUNT; i++) {
      if (memcmp(&values[i][0], &expected[i], sizeof(double)))
         FAIL("row %d is %a, not %a", i, values[i][0], expected[i]);
   }
}

ALSO_AS("unfused", "llvmpipe", "GALLIUM_OVERRIDE_CPU_CAPS=sse4.1")
CASE(fma_of_floats_rounds_once)
{
   static double values[COUNT][3];
   static float expected[COUNT];
   for (int i = 0; i < COUNT; i++) {
      const float a = random_double();
      const float b = random_double();
      const float c = i % 2 ? -a * b : random_double();
      values[i][0] = a;
      values[i][1] = b;
      values[i][2] = c;
      expected[i] = fmaf(a, b, c);
   }
   evaluate("fma((float)a, (float)b, (float)c)", values);
   for (int i = 0; i < COUNT; i++) {
      if (values[i][0] != expected[i])
         FAIL("row %d is %a, not %a", i, values[i][0], expected[i]);
   }
}

/* Each exponent needs other bits of pi. */
static long double
cosine_of_huge_angle(long double exponent)
{
   return cosl(ldexpl(3, (int)exponent));
}

ALSO_AS("avx", "llvmpipe", "GALLIUM_OVERRIDE_CPU_CAPS=avx")
CASE(functions_of_doubles_are_within_their_bounds)
{
   check_accuracy("sin(a)", sinl, 1e9, DBL_MANT_DIG, 4);
   check_accuracy("cos(ldexp(3.0, (int)a))", cosine_of_huge_angle, 1000, DBL_MANT_DIG, 4);
   check_accuracy("exp(a)", expl, 700, DBL_MANT_DIG, 3);
   check_accuracy("log(a)", logl, 16, DBL_MANT_DIG, 3);
   check_accuracy("tgamma(a)", tgammal, 160, DBL_MANT_DIG, 16);
   check_accuracy("tgamma((float)a)", tgammal, 30, FLT_MANT_DIG, 16);
}

static long double
power_of_three(long double y)
{
   return powl(3, y);
}

ALSO_AS("unfused", "llvmpipe", "GALLIUM_OVERRIDE_CPU_CAPS=sse4.1")
CASE(functions_of_floats_are_within_their_bounds)
{
   const double angles[] = {10, 8000, 1e9, 1e38};
   for (int i = 0; i < 4; i++) {
      check_accuracy("sin((float)a)", sinl, angles[i], FLT_MANT_DIG, 4);
      check_accuracy("({ float2 c; sincos((float2)a, &c); c.y; })", cosl, angles[i], FLT_MANT_DIG, 4);
   }
   check_accuracy("exp((float)a)", expl, 87, FLT_MANT_DIG, 3);
   check_accuracy("exp2((float)a)", exp2l, 126, FLT_MANT_DIG, 3);
   check_accuracy("log((float)a)", logl, 16, FLT_MANT_DIG, 3);
   check_accuracy("log2((float)a)", log2l, 16, FLT_MANT_DIG, 3);
   check_accuracy("log10((float)a)", log10l, 16, FLT_MANT_DIG, 3);
   check_accuracy("pow(3, (float)a)", power_of_three, 79, FLT_MANT_DIG, 16);
   check_accuracy("erfc((float)a)", erfcl, 9, FLT_MANT_DIG, 16);
}

/* Each row is true for the floats `a` and `b`. */
static void
check_rows(const char *const *rows, double a, double b)
{
   for (; *rows; rows++) {
      static double values[COUNT][3];
      char expression[160];
      values[0][0] = a;
      values[0][1] = b;
      snprintf(expression, sizeof(expression), "({ float a = v[0], b = v[1]; int n; %s; })", *rows);
      evaluate(expression, values);
      if (values[0][0] != 1)
         FAIL("%s is false", *rows);
   }
}

CASE(floats_have_their_special_values)
{
   check_rows((const char *[]){
      "cos(a) == 1 && exp(a) == 1 && signbit(sin(-a)) && isnan(sin(b)) && exp(-b) == 0",
      "log(a) == -b && log(b) == b && isnan(log(a - 1)) && log2(a + 8) == 3",
      "pow(a - 2, 3) == -8 && pow(-a, -3) == -b && pow(a - 1, b) == 1 && isnan(pow(a - 2, 0.5f))",
      "pow(a + 10, 2) == 100 && pow(a + 3, 2) == 9 && isnan(powr(a, a)) && pow(NAN, a) == 1",
      "fmod(a - 7, 2) == -1 && remquo(a - 7, 2, &n) == 1 && n == -4 && fmod(3, b) == 3",
      "ldexp((float2)(a + 3), (int2)(1, INT_MAX)).y == b && isnan(remainder(b, 1))",
      NULL}, 0, INFINITY);
}

CASE(denormal_floats_are_kept_if_the_device_says_so)
{
   const cl_bitfield config = INFO(cl_bitfield, clGetDeviceInfo, devices[0], CL_DEVICE_SINGLE_FP_CONFIG);
   SKIP_UNLESS(config & CL_FP_DENORM, "zink");
   check_rows((const char *[]){
      "exp2(b) == a && log2(a) == b && pow(2, b) == a && exp(b * M_LN2_F) == a",
      "ldexp(a, 140) == 1 && ldexp(b, -149) == -140 * 0x1p-149f && rootn(a, 1) == a",
      "fmod(7 * a, 4 * a) == 3 * a && remainder(7 * a, 4 * a) == -a && sqrt(a) == 0x1p-70f",
      NULL}, 0x1p-140, -140);
}

CASE(zeros_and_nans_pass_through)
{
   static double values[COUNT][3] = {{-0.0, NAN}, {1, 3}};
   evaluate("isnan(ldexp(b, 1)) ? atanpi(a) : ldexp(b, 1) + atanpi(a)", values);
   CHECK(values[0][0] == 0 && signbit(values[0][0]));
   CHECK(fabs(values[1][0] - 6.25) < 1e-14);
}

static double
low_bits_of_quotient(double x, double y)
{
   int quotient;
   remquo(x, y, &quotient);
   return quotient % 8;
}

/* For arguments of any size up to `largest`, with `digits` bits or far fewer. */
static void
check_division(const char *expression, double (*reference)(double, double), double largest,
               int digits)
{
   static double values[COUNT][3], arguments[COUNT][2];
   const int top = ilogb(largest), range = 2 * top - 2 * digits;
   for (int i = 0; i < COUNT; i++) {
      int exponent = top + 1;
      for (int j = 0; j < 2; j++) {
         const int bits = pick(2) ? digits : 1 + (int)pick(digits);
         const double odd = (cl_long)(random_bits() >> (64 - bits) | 1ull << (bits - 1) | 1);
         exponent = pick(2) ? exponent - (int)pick(30) : top + 1 - (int)pick(range);
         arguments[i][j] = i % 4 == 0 && j == 0 ? largest : ldexp(pick(2) ? odd : -odd, exponent - bits);
         values[i][j] = arguments[i][j];
      }
   }
   evaluate(expression, values);
   for (int i = 0; i < COUNT; i++) {
      const double expected = reference(arguments[i][0], arguments[i][1]);
      if (memcmp(&values[i][0], &expected, sizeof(expected)))
         FAIL("%s is %a for %a and %a, not %a", expression, values[i][0], arguments[i][0],
              arguments[i][1], expected);
   }
}

ALSO_AS("unfused", "llvmpipe", "GALLIUM_OVERRIDE_CPU_CAPS=sse4.1")
CASE(remainders_are_exact)
{
   check_division("fmod(a, b)", fmod, DBL_MAX, DBL_MANT_DIG);
   check_division("remainder(a, b)", remainder, DBL_MAX, DBL_MANT_DIG);
   check_division("({ int2 n; remquo((double2)a, (double2)b, &n); n.y % 8; })",
                  low_bits_of_quotient, DBL_MAX, DBL_MANT_DIG);
   check_division("fmod((float)a, (float)b)", fmod, FLT_MAX, FLT_MANT_DIG);
   check_division("remainder((float)a, (float)b)", remainder, FLT_MAX, FLT_MANT_DIG);
   check_division("({ int n; remquo((float)a, (float)b, &n); n % 8; })", low_bits_of_quotient,
                  FLT_MAX, FLT_MANT_DIG);
}

ALSO_AS("avx", "llvmpipe", "GALLIUM_OVERRIDE_CPU_CAPS=avx")
CASE(large_doubles_are_rounded)
{
   static double values[COUNT][3] = {{0x1p40 + 0.25, -0x1p40 - 0.25, 0x1p30 + 0.5}};
   evaluate("trunc(a) + floor(b) + ceil(c)", values);
   CHECK(values[0][0] == 0x1p30);
}

CASE(a_huge_exponent_does_not_wrap_round)
{
   static double values[COUNT][3] = {{0x1p-1070, CL_INT_MIN}, {4, CL_INT_MAX}};
   evaluate("ldexp((double2)a, (int)b).y", values);
   CHECK(values[0][0] == 0 && values[1][0] == INFINITY);
}

CASE(doubles_narrow_towards_zero)
{
   static double values[COUNT][3] = {{1 - 0x1p-53}, {-1 + 0x1p-53}, {2 - 0x1p-52}};
   evaluate("convert_float_rtz(a)", values);
   CHECK(values[0][0] == 1 - 0x1p-24 && values[1][0] == -1 + 0x1p-24 &&
         values[2][0] == 2 - 0x1p-23);
}

CASE(half_functions_with_integers_and_pointers)
{
   static const char *const rows[] = {
      "ldexp(x, 3) == 20 && ldexp((half3)x, (int3)(1, -1, 99)).y == 1.25h",
      "ilogb(x) == 1 && ilogb(x - x) == FP_ILOGB0",
      "remquo(3 * x, 2.0h, &n) == -0.5h && (n & 7) == 4",
      "frexp(x, o + 1) == 0.625h && o[1] == 2",
      "modf(-x, &h) == -0.5h && h == -2",
      "fract((half2)(x, x * -0x1p-14h), &pair).y == 0x1.ffcp-1h && pair.x == 2 && pair.y == -1",
      "fabs(sincos(x, &h) - 0.5985h) < 0.002h && fabs(h + 0.8011h) < 0.002h",
      "fabs(lgamma_r(-x, &n) + 0.05624h) < 0.001h && n == -1",
      "tgamma(x + x) == 24 && tgamma(as_half((ushort)(0x8000 + *o))) == -INFINITY",
   };
   CHECK(has_extension("cl_khr_fp16"));
   for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
      char source[512];
      snprintf(
         source, sizeof(source),
         "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
         "kernel void k(global int *o) { half x = 2.5h + *o, h; half2 pair; int n; *o = %s; }",
         rows[i]);
      cl_kernel k = kernel(source);
      cl_mem out = zeroed(8);
      ARG(k, 0, out);
      launch(k, 1);
      if (!read_int(out, 0))
         FAIL("%s", rows[i]);
   }
}
