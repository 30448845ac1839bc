// run: k --options=-cl-std=CL3.0 0*8 range:64 --expect o=1
// fails on softpipe virgl: undeclared identifier 'sub_group_barrier'
constant uint both = CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE;
kernel void k(global long *o, global const int *n) {
   const uint local_fence = CLK_LOCAL_MEM_FENCE;
   barrier(local_fence | CLK_GLOBAL_MEM_FENCE);
   mem_fence(both);
   barrier(n[(*o)++]);
   sub_group_barrier(n[1]);
   work_group_barrier(n[1], n[1]);
   atomic_work_item_fence(n[2], n[4], n[2]);
}
