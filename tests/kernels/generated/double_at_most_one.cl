// nir_to_tgsi makes fsat of this, and saturates only the upper dword.
// run: k zeros:1 0x3fffff --expect o=0x3ff0000000000000
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
kernel void k(global ulong *o, uint a) { *o = as_ulong(fmin((double)a, 1.0)); }
