// ACO would fuse the two sums, and give 2e38.
// run: k zeros:1 2e38 -2e38 --expect o=0x7f800000
#pragma OPENCL FP_CONTRACT OFF
kernel void k(global uint *o, float a, float b) { *o = as_uint((a + a) + b); }
