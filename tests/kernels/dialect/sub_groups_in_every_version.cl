// run: k 0*8 range:64 --expect o=7
// run: k --options=-cl-std=CL2.0 0*8 range:64 --expect o=7
// run: k --options=-cl-std=CL3.0 0*8 range:64 --expect o=7
// fails on softpipe virgl: undeclared identifier 'sub_group_barrier'
#pragma OPENCL EXTENSION cl_khr_subgroups : enable
kernel void k(global long *o, global const int *n) {
   sub_group_barrier(CLK_LOCAL_MEM_FENCE);
   *o = sub_group_reduce_add(n[3]) + sub_group_broadcast(n[3], 0) +
        get_sub_group_size() + get_sub_group_local_id();
}
