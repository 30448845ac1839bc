// run: k --options=-cl-std=CL3.0 0 --expect o=11
kernel void k(global int *o) {
   int zero = *o;
   *o = get_global_id(3) + get_global_offset(zero - 1) + get_global_size(7) +
        10 * get_num_groups(zero + 3);
}
