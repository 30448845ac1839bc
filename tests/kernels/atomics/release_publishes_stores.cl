// The work-group that arrives last adds up what the others wrote with ordinary stores.
// run: k --options=-cl-std=CL3.0 -g 4096 -l 32 zeros:4098 --expect o=8386560
int arrive(global atomic_int *count, memory_order order, memory_scope scope) {
   return atomic_fetch_add_explicit(count, 1, order, scope);
}
kernel void k(global int *o) {
   const int id = get_global_id(0), items = get_global_size(0);
   o[2 + id] = id;
   if (arrive((global atomic_int *)&o[1], memory_order_acq_rel,
              memory_scope_device) == items - 1) {
      for (int i = 0; i < items; i++)
         o[0] += o[2 + i];
   }
}
