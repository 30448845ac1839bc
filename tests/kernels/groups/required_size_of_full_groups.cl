// run: k --options=-cl-std=CL3.0 -g 70 -l 32 zeros:1 --expect o=3070
// fails on softpipe virgl: does not divide
__attribute__((reqd_work_group_size(32, 1, 1)))
kernel void k(global int *o) {
   if (get_local_id(0) == 0)
      atomic_add(o, 1000 + get_local_size(0));
}
