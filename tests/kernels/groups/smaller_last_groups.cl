// Counts the work-items whose work-item functions agree with each other and with the launch.
// run: k --options=-cl-std=CL3.0 -g 19x7x5 -l 8x3x2 --offset 5x6x7 0*666 19,7,5,0 8,3,2,0 --expect
//   o=665
// run: k --options=-cl-std=CL3.0 -g 16x7x4 -l 8x3x2 --offset 5x6x7 0*449 16,7,4,0 8,3,2,0 --expect
//   o=448
// run: k --options=-cl-std=CL3.0 -g 3x3x2 -l 8x3x2 --offset 5x6x7 0*19 3,3,2,0 8,3,2,0 --expect
//   o=18
// run: k --options=-cl-std=CL3.0 -g 16x6x4 -l 8x3x2 --offset 5x6x7 0*385 16,6,4,0 8,3,2,0 --expect
//   o=384
// fails on softpipe virgl: does not divide
kernel void k(global int *o, int4 global_size, int4 local_size) {
   const int globals[] = {global_size.x, global_size.y, global_size.z};
   const int locals[] = {local_size.x, local_size.y, local_size.z};
   bool good = true;
   for (int d = 0; d < 3; d++) {
      const int first = get_group_id(d) * locals[d];
      good &= get_global_size(d) == globals[d] && get_enqueued_local_size(d) == locals[d] &&
              get_num_groups(d) == (globals[d] + locals[d] - 1) / locals[d] &&
              get_local_size(d) == min(locals[d], globals[d] - first) &&
              get_global_id(d) == get_global_offset(d) + first + get_local_id(d);
   }
   if (good && atomic_inc(&o[1 + get_global_linear_id()]) == 0)
      atomic_inc(o);
}
