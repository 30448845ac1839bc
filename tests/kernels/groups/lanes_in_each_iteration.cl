// Lane n leaves the loop after iteration n, so iteration i has all but i of the lanes.
// run: k --options=-cl-std=CL3.0 -g 64 -l 64 zeros:1 --expect o=64
// run: k --options=-cl-std=CL3.0 -g 4096 -l 64 zeros:1 --expect o=4096
// fails on softpipe virgl: undeclared identifier 'get_sub_group_local_id'
kernel void k(global int *o) {
   const uint lane = get_sub_group_local_id();
   uint sum = 0;
   for (uint i = 0, end = lane + 1; i < end; i++)
      sum += sub_group_non_uniform_reduce_add(1u);
   if (sum == (lane + 1) * get_sub_group_size() - lane * (lane + 1) / 2)
      atomic_inc(o);
}
