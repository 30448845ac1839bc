// run: k 0 --expect o=0x4200
// fails on softpipe virgl: unsupported OpenCL extension 'cl_khr_fp16'
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global int *o) { *o = as_ushort((half)*o + 1.5h * 2.0h); }
