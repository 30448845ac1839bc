// run: k -g 4 -l 4 zeros:1 --expect o=93
// fails on softpipe virgl: unsupported OpenCL extension 'cl_khr_fp16'
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
kernel void k(global int *o) {
   const half x = 1.5h + get_local_id(0);
   *o = 20 * sub_group_reduce_max(x) + 2 * sub_group_reduce_min(x);
}
