// run: k --options=-cl-std=CL3.0 -g 5 -l 1 int:0 int:1 --expect o=23
kernel void k(global atomic_int *o, local atomic_int *given) {
   atomic_store(given, 0);
   atomic_fetch_add(get_group_id(0) % 2 ? (atomic_int *)given : (atomic_int *)o, 1);
   atomic_fetch_add(o, 10 * atomic_load(given));
}
