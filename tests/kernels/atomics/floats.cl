// Every sum is exact, so the order does not matter.
// run: k --options='-cl-std=CL3.0 -DT=float -DA=atomic_float' -g 64 -l 64 zeros:10 --expect o=8
void apply(A *p, T x) {
   atomic_fetch_add(p, x);
   atomic_fetch_sub_explicit(p + 1, x / 2, memory_order_relaxed);
   atomic_fetch_min(p + 2, 10 - x);
   atomic_fetch_max(p + 3, x / 4);
}
kernel void k(global int *o) {
   local A own[4];
   global A *all = (global A *)(o + 2);
   const int id = get_local_id(0);
   if (id < 4)
      atomic_init(own + id, 0);
   barrier(CLK_LOCAL_MEM_FENCE);
   apply(own, id);
   apply(all, id);
   barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
   const T expected[] = {2016, -1008, -53, 15.75f};
   if (id < 4)
      atomic_add(o, (atomic_load(own + id) == expected[id]) +
                    (atomic_fetch_add(all + id, (T)0) == expected[id]));
}
