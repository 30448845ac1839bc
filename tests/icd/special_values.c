/* Every math function over the special values of OpenCL C's section on edge cases, and over each
 * pair of them, against the host's libm.
 */
#define _GNU_SOURCE
#include <float.h>
#include <limits.h>
#include <math.h>
#include <stdbool.h>

#include "harness.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define PI M_PIl

typedef long double real;

struct type {
   const char *name;
   int digits, min_exponent, max_exponent;
};

static const struct type HALF = {"half", 11, -14, 15};
static const struct type FLOAT = {"float", 24, -126, 127};
static const struct type DOUBLE = {"double", 53, -1022, 1023};

/* The type that is being swept. */
static struct type type;

/* The reference for a result that OpenCL leaves undefined. */
#define ANYTHING LDBL_MAX

static real
ulp(real x)
{
   return ldexpl(1, fmaxl(logbl(x), type.min_exponent) + 1 - type.digits);
}

static real
largest(void)
{
   return ldexpl(2 - ulp(1), type.max_exponent);
}

static bool
is_odd(real x)
{
   return fabsl(fmodl(x, 2)) == 1;
}

static real
sin_pi(real x)
{
   if (isfinite(x) && x == rintl(x))
      return copysignl(0, x);
   const real rest = remainderl(x, 2);
   return sinl(PI * (fabsl(rest) > 0.5 ? copysignl(1, rest) - rest : rest));
}

static real
cos_pi(real x)
{
   return sinl(PI * (0.5 - fabsl(remainderl(x, 2))));
}

static real
pow_r(real x, real y)
{
   const bool is_undefined =
      x < 0 || isunordered(x, y) || (x == 1 && isinf(y)) || (y == 0 && (x == 0 || isinf(x)));
   return is_undefined ? NAN : powl(fabsl(x), y);
}

static real
root_n(real x, int n)
{
   if (n == 0 || (x < 0 && !is_odd(n)))
      return NAN;
   return copysignl(powl(fabsl(x), 1.0L / n), is_odd(n) ? x : 1);
}

static real
fract(real x)
{
   if (x == 0 || !isfinite(x))
      return isnan(x) ? x : copysignl(0, x);
   return fminl(x - floorl(x), 1 - ulp(0.5));
}

static real
next_after(real x, real y)
{
   if (isunordered(x, y) || x == y)
      return isnan(x) ? x : y;
   if (isinf(x))
      return copysignl(largest(), x);
   const real next = x + copysignl(ulp(nextafterl(x, y)), y - x);
   return next == 0 ? copysignl(0, x) : next;
}

/* OpenCL asks for 7 bits, and libm gives 3. */
static real
quotient(real x, real y)
{
   int bits = 0;
   return isnan(remquol(x, y, &bits)) ? 0 : bits % 8;
}

static real
sign_of_gamma(real x)
{
   /* OpenCL's versions disagree about the poles. */
   if (!isfinite(x) || (x <= 0 && x == rintl(x)))
      return ANYTHING;
   return x < 0 && is_odd(floorl(x)) ? -1 : 1;
}

/* Either zero may be the minimum or maximum of the two. */
#define UNLESS_ZEROS(value) (x == 0 && y == 0 ? ANYTHING : (value))
#define LIBM(function, ulps) ROW(#function "(x)", function##l(x), ulps)
#define LIBM2(function, ulps) ROW(#function "(x, y)", function##l(x, y), ulps)

/* Each row has an expression of x, y and n, its reference, and the error that it may have. A second
 * result is left in t or i.
 */
#define ROWS                                                                                       \
   LIBM(acos, 4) LIBM(acosh, 4) LIBM(asin, 4) LIBM(asinh, 4) LIBM(atan, 5) LIBM(atanh, 5)          \
   LIBM(cbrt, 2) LIBM(ceil, 0) LIBM(cos, 4) LIBM(cosh, 4) LIBM(erf, 16) LIBM(erfc, 16)             \
   LIBM(exp, 3) LIBM(exp2, 3) LIBM(exp10, 3) LIBM(expm1, 3) LIBM(fabs, 0) LIBM(floor, 0)           \
   LIBM(lgamma, 64) LIBM(log, 3) LIBM(log2, 3) LIBM(log10, 3) LIBM(log1p, 2) LIBM(logb, 0)         \
   LIBM(rint, 0) LIBM(round, 0) LIBM(sin, 4) LIBM(sinh, 4) LIBM(sqrt, 3) LIBM(tan, 5)              \
   LIBM(tanh, 5) LIBM(tgamma, 16) LIBM(trunc, 0)                                                   \
   LIBM2(atan2, 6) LIBM2(fdim, 0.5) LIBM2(fmod, 0) LIBM2(hypot, 4) LIBM2(pow, 16)                  \
   LIBM2(remainder, 0)                                                                             \
   ROW("acospi(x)", acosl(x) / PI, 5)                                                              \
   ROW("asinpi(x)", asinl(x) / PI, 5)                                                              \
   ROW("atanpi(x)", atanl(x) / PI, 5)                                                              \
   ROW("atan2pi(x, y)", atan2l(x, y) / PI, 6)                                                      \
   ROW("copysign(x, y)", isnan(y) ? ANYTHING : copysignl(x, y), 0)                                 \
   ROW("cospi(x)", cos_pi(x), 4)                                                                   \
   ROW("degrees(x)", x * 180 / PI, 2)                                                              \
   ROW("fma(x, y, x)", fmal(x, y, x), 0.5)                                                         \
   ROW("fma(x, x, y)", fmal(x, x, y), 0.5)                                                         \
   ROW("fmax(x, y)", UNLESS_ZEROS(fmaxl(x, y)), 0)                                                 \
   ROW("fmin(x, y)", UNLESS_ZEROS(fminl(x, y)), 0)                                                 \
   ROW("fract(x, &t)", fract(x), 0.5)                                                              \
   ROW("(fract(x, &t), t)", floorl(x), 0)                                                          \
   ROW("frexp(x, &i)", frexpl(x, &i), 0)                                                           \
   ROW("(frexp(x, &i), i)", isfinite(x) ? (frexpl(x, &i), i) : 0, 0)                               \
   ROW("(i = ilogb(x), i == FP_ILOGB0 ? -5000 : i == INT_MAX ? 5000 : i)",                         \
       x == 0 ? -5000 : isfinite(x) ? ilogbl(x) : 5000, 0)                                         \
   ROW("ldexp(x, n)", ldexpl(x, fmin(fmax(n, -5000), 5000)), 0.5)                                  \
   ROW("lgamma_r(x, &i)", lgammal(x), 64)                                                          \
   ROW("(lgamma_r(x, &i), i)", sign_of_gamma(x), 0)                                                \
   ROW("maxmag(x, y)", UNLESS_ZEROS(fmaxmagl(x, y)), 0)                                            \
   ROW("minmag(x, y)", UNLESS_ZEROS(fminmagl(x, y)), 0)                                            \
   ROW("modf(x, &t)", modfl(x, &t), 0)                                                             \
   ROW("(modf(x, &t), t)", truncl(x), 0)                                                           \
   ROW("nextafter(x, y)", next_after(x, y), 0)                                                     \
   ROW("pown(x, n)", powl(x, n), 16)                                                               \
   ROW("powr(x, y)", pow_r(x, y), 16)                                                              \
   ROW("radians(x)", x * PI / 180, 2)                                                              \
   ROW("remquo(x, y, &i)", remainderl(x, y), 0)                                                    \
   ROW("(remquo(x, y, &i), i % 8)", quotient(x, y), 0)                                             \
   ROW("rootn(x, n)", root_n(x, n), 16)                                                            \
   ROW("rsqrt(x)", 1 / sqrtl(x), 2)                                                                \
   ROW("sign(x)", isnan(x) ? 0 : x == 0 ? x : copysignl(1, x), 0)                                  \
   ROW("sincos(x, &t)", sinl(x), 4)                                                                \
   ROW("(sincos(x, &t), t)", cosl(x), 4)                                                           \
   ROW("sinpi(x)", sin_pi(x), 4)                                                                   \
   ROW("tanpi(x)", sin_pi(x) / cos_pi(x), 6)                                                       \
   ROW("x / y", x / y, 2.5)

static const struct {
   const char *expression;
   double ulps;
} rows[] = {
#define ROW(expression, reference, ulps) {expression, ulps},
   ROWS
#undef ROW
};

static void
compute_references(real x, real y, int n, real *references)
{
   real t;
   int i;
#define ROW(expression, reference, ulps) *references++ = reference;
   ROWS
#undef ROW
}

static bool
is_denormal(real x)
{
   return x != 0 && fabsl(x) < ldexpl(1, type.min_exponent);
}

static bool
is_right(real actual, real expected, double ulps, bool keeps_denormals)
{
   if (expected == ANYTHING || (!keeps_denormals && actual == 0 && is_denormal(expected)))
      return true;
   if (isnan(expected) || isnan(actual))
      return isnan(expected) && isnan(actual);
   if (!signbit(actual) != !signbit(expected))
      return false;
   if (expected == 0 || isinf(expected))
      return actual == expected;
   if (isinf(actual))
      return fabsl(expected) + ulps * ulp(largest()) >= largest() + ulp(largest());
   return fabsl(actual - expected) <= ulps * ulp(expected);
}

/* A device without denormals may take either argument for a zero, of either sign. */
static bool
is_right_if_flushed(real actual, real x, real y, int n, size_t row)
{
   for (int choice = 0; choice < 9 && (is_denormal(x) || is_denormal(y)); choice++) {
      const real xs[] = {x, 0.0, -0.0}, ys[] = {y, 0.0, -0.0};
      real references[COUNT(rows)];
      compute_references(is_denormal(x) ? xs[choice % 3] : x, is_denormal(y) ? ys[choice / 3] : y, n,
                         references);
      if (actual == references[row] || is_right(actual, references[row], rows[row].ulps, false))
         return true;
   }
   return false;
}

/* Floats carry the arguments and results, unless those are doubles. */
static bool
carries_doubles(void)
{
   return type.digits > FLOAT.digits;
}

static cl_mem
buffer_of(const double *values, size_t count)
{
   float floats[count];
   for (size_t i = 0; i < count; i++)
      floats[i] = values[i];
   return CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, count * (carries_doubles() ? 8 : 4),
                 carries_doubles() ? (void *)values : floats);
}

static void
read_values(cl_mem buffer, double *values, size_t count)
{
   void *read = malloc(count * sizeof(double));
   OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, count * sizeof(double), read, NO_EVENTS));
   for (size_t i = 0; i < count; i++)
      values[i] = carries_doubles() ? ((double *)read)[i] : ((float *)read)[i];
   free(read);
}

static cl_kernel
sweeping_kernel(void)
{
   char *source;
   size_t size;
   FILE *stream = open_memstream(&source, &size);
   fprintf(stream,
           "%s typedef %s carrier;"
           "kernel void k(global carrier *out, global carrier *values, global int *integers) {"
           "   %s x = values[get_global_id(0)], y = values[get_global_id(1)], t;"
           "   int n = integers[get_global_id(1)], i;"
           "   out += (get_global_id(0) * get_global_size(1) + get_global_id(1)) * %zu;",
           type.digits == HALF.digits ? "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n" : "",
           carries_doubles() ? "double" : "float", type.name, COUNT(rows));
   for (size_t row = 0; row < COUNT(rows); row++)
      fprintf(stream, "out[%zu] = %s;\n", row, rows[row].expression);
   fputs("}", stream);
   fclose(stream);
   return kernel(source);
}

static void
sweep(struct type swept, bool keeps_denormals)
{
   type = swept;
   const double least = ldexp(1, type.min_exponent), all_even = ldexp(1, type.digits);
   const double magnitudes[] = {
      0, INFINITY, 1, 0.25, 0.5, 1.5, 2, 2.5, 3, 4, 0x1.8p14, 1 - ulp(0.5), 1 + ulp(1),
      all_even / 2 - 0.5, all_even - 1, all_even, least, largest(), largest() / 2,
      ulp(0), least - ulp(0), 1.5 * least,
   };
   enum { VALUES = 2 * COUNT(magnitudes) + 1 };
   const int exponents[] = {0, 1, -1, 2, -2, 3, -3, 4, 100, -101, INT_MAX, INT_MIN};
   double values[VALUES];
   int integers[VALUES];
   for (int i = 0; i < VALUES; i++) {
      values[i] = i == VALUES - 1 ? NAN : i % 2 ? -magnitudes[i / 2] : magnitudes[i / 2];
      integers[i] = exponents[i % COUNT(exponents)];
   }

   static double results[VALUES][VALUES][COUNT(rows)];
   cl_kernel k = sweeping_kernel();
   cl_mem out = zeroed(sizeof(results));
   ARG(k, 0, out);
   ARG(k, 1, buffer_of(values, VALUES));
   ARG(k, 2, CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(integers), integers));
   OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, SIZES(VALUES, VALUES), NULL, NO_EVENTS));
   read_values(out, (double *)results, sizeof(results) / sizeof(double));

   int wrong[COUNT(rows)] = {0}, total = 0;
   for (int i = 0; i < VALUES; i++) {
      for (int j = 0; j < VALUES; j++) {
         real references[COUNT(rows)];
         compute_references(values[i], values[j], integers[j], references);
         for (size_t row = 0; row < COUNT(rows); row++) {
            const char *expression = rows[row].expression;
            if (j > 0 && !strstr(expression, "y") && !strstr(expression, " n)"))
               continue;
            if (is_right(results[i][j][row], references[row], rows[row].ulps, keeps_denormals))
               continue;
            if (!keeps_denormals &&
                is_right_if_flushed(results[i][j][row], values[i], values[j], integers[j], row))
               continue;
            total++;
            if (wrong[row]++ < 8)
               fprintf(stderr, "%s is %a, not %a, for x = %a, y = %a, n = %d\n", expression,
                       results[i][j][row], (double)references[row], values[i], values[j],
                       integers[j]);
         }
      }
   }
   EQ(total, 0);
}

static bool
reports_denormals(cl_device_info config)
{
   return INFO(cl_bitfield, clGetDeviceInfo, devices[0], config) & CL_FP_DENORM;
}

CASE(halves)
{
   sweep(HALF, reports_denormals(CL_DEVICE_HALF_FP_CONFIG));
}

ALSO_AS("unfused", "llvmpipe", "GALLIUM_OVERRIDE_CPU_CAPS=sse4.1")
ALSO_AS("flushing", "llvmpipe", "TREFOIL_LOWER=stage")
CASE(floats)
{
   sweep(FLOAT, reports_denormals(CL_DEVICE_SINGLE_FP_CONFIG));
}

/* Every device has to report denormal doubles, but lavapipe flushes them along with floats. */
CASE(doubles)
{
   sweep(DOUBLE, reports_denormals(CL_DEVICE_SINGLE_FP_CONFIG));
}
