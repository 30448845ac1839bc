// run: k --options=-cl-std=CL3.0 -g 1024 -l 64 zeros:2 --expect o=1
kernel void k(global int *o) {
   if (!atomic_flag_test_and_set((global atomic_flag *)&o[1]))
      atomic_inc(o);
   atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
   const int flags = CLK_GLOBAL_MEM_FENCE;
   barrier(flags);
   work_group_barrier(get_work_dim(), memory_scope_work_group);
}
