// run: k -g 1024 -l 64 zeros:2 --expect o=4398046510080,-4393751543808
// fails on softpipe virgl: unsupported OpenCL extension 'cl_khr_int64_base_atomics'
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
kernel void k(global long *o) {
   local long sum;
   sum = 0;
   barrier(CLK_LOCAL_MEM_FENCE);
   atom_add(&sum, 0xffffffffl);
   atom_min(&o[1], -(long)get_global_id(0) << 32);
   barrier(CLK_LOCAL_MEM_FENCE);
   if (get_local_id(0) == 0)
      atom_add(&o[0], sum);
}
