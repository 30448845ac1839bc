// run: k --options=-cl-std=CL3.0 -g 67 -l 64 zeros:1 --expect o=67
// fails on softpipe virgl: undeclared identifier 'get_max_sub_group_size'
kernel void k(global int *o) {
   const uint most = get_max_sub_group_size();
   if (sub_group_reduce_add(1) == get_sub_group_size() &&
       get_enqueued_num_sub_groups() == (64 + most - 1) / most)
      atomic_inc(o);
}
