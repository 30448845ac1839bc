/* Built-in functions that Trefoil implements itself. mod.rs joins the files of this directory, and
 * appends a use of a macro for each function that a module calls. Nothing else is compiled to
 * SPIR-V.
 */
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#pragma OPENCL FP_CONTRACT OFF

#define UNARY(name, T, function) T name(T x) { return function(x); }
#define BINARY(name, R, A, B, function) R name(A a, B b) { return function(a, b); }
#define TERNARY(name, T, function) T name(T a, T b, T c) { return function(a, b, c); }

/* x * 2^n, for an x near 1 and an n from -250 to 250. Only a denormal result is rounded. */
static float scale_float(float x, int n)
{
   return x * as_float(((n >> 1) + 127) << 23) * as_float((n - (n >> 1) + 127) << 23);
}

/* A positive, finite x is the result times 2^exponent, and the result is from `least` to twice that. */
static float split_float(float x, float least, int *exponent)
{
   const bool is_denormal = x < FLT_MIN;
   const int bits = as_int(is_denormal ? x * 0x1p23f : x) - as_int(least);
   *exponent = (bits >> 23) - (is_denormal ? 23 : 0);
   return as_float((bits & 0x7fffff) + as_int(least));
}

static double split_double(double x, double least, int *exponent)
{
   const bool is_denormal = x < DBL_MIN;
   const ulong bits = as_ulong(is_denormal ? x * 0x1p52 : x) - as_ulong(least);
   *exponent = ((int)(bits >> 32) >> 20) - (is_denormal ? 52 : 0);
   return as_double((bits & 0xfffffffffffff) + as_ulong(least));
}

static double power_of_two(int n)
{
   return as_double((ulong)(n + 1023) << 52);
}

/* The product of two of these is exact, and so is the remainder that each leaves. */
static float upper_12_bits(float x)
{
   return as_float(as_uint(x) & 0xfffff000);
}
