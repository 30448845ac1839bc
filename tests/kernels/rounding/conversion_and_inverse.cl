// Both conversions happen. `n` is 1, which the compiler cannot know.
// run: int_to_float 0 --expect o=1
// run: uint_to_float 0 --expect o=1
// run: long_to_double 0 --expect o=1
// run: double_to_float 0 --expect o=1
// run: double_to_int 0 --expect o=3
// run: through_float 0 --expect o=0
#define KERNEL(name, ...) kernel void name(global int *o) { const int n = *o + 1; __VA_ARGS__ }
KERNEL(int_to_float, int x = n + (1 << 24); float f = x; *o = x - (int)f;)
KERNEL(uint_to_float, uint x = n + (1 << 24); *o = x - convert_uint(convert_float(x));)
KERNEL(long_to_double, long x = n + (1l << 53); *o = x - (long)(double)x;)
KERNEL(double_to_float, double x = 1 + n * 0x1p-40; *o = x != (double)(float)x;)
KERNEL(double_to_int, double x = 3 - n * 0x1p-40; *o = (int)(float)x;)
KERNEL(through_float, *o = (double)(float)(n + (1 << 24)) - (1 << 24);)
