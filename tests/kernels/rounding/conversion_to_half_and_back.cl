// `n` is 1, which the compiler cannot know.
// run: to_half 0 --expect o=1
// run: int_to_half 0 --expect o=2048
// fails on softpipe virgl: unsupported OpenCL extension 'cl_khr_fp16'
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
#define KERNEL(name, ...) kernel void name(global int *o) { const int n = *o + 1; __VA_ARGS__ }
KERNEL(to_half, half h = (float)(100000 * n); *o = isinf((float)h);)
KERNEL(int_to_half, half h = 2049 * n; *o = h;)
