// run: k --options='-cl-std=CL3.0 -DT=int -DA=atomic_int' -g 128 -l 32 zeros:1 --expect o=384
// run: k --options='-cl-std=CL3.0 -DT=uint -DA=atomic_uint' -g 128 -l 32 zeros:1 --expect o=384
// run: k --options='-cl-std=CL3.0 -DT=float -DA=atomic_float' -g 128 -l 32 zeros:1 --expect o=384
// TGSI's interpreter takes MEMBAR for BARRIER, so a fence in the loop ends the next barrier early.
// fails on softpipe: expected 384, got 60
kernel void k(global int *o) {
   local A total;
   if (get_local_id(0) == 0)
      atomic_init(&total, 0);
   barrier(CLK_LOCAL_MEM_FENCE);
   T seen = atomic_load(&total);
   while (!atomic_compare_exchange_weak(&total, &seen, seen + 3)) {}
   barrier(CLK_LOCAL_MEM_FENCE);
   if (get_local_id(0) == 0)
      atomic_fetch_add((global atomic_int *)o, (int)atomic_exchange(&total, 0));
}
