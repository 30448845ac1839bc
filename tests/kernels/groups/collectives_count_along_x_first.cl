// run: k --options=-cl-std=CL3.0 -g 10x3x4 -l 5x3x4 0 --expect o=120
kernel void k(global int *o) {
   const int id = get_local_linear_id();
   if ((work_group_scan_exclusive_add(1) == id) &
       (work_group_broadcast(id, 1, 2, 3) == 1 + 5 * (2 + 3 * 3)))
      atomic_inc(o);
}
