// run: k --options=-cl-std=CL3.0 -g 64 -l 32 zeros:65 32 --expect o=64
kernel void k(global int *o, local int *given) {
   local int shared[32];
   int own[2] = {0, 0};
   const int id = get_local_id(0), which = id % 4;
   global int *mine = &o[1 + get_global_id(0)];
   int *pointers[] = {mine, &shared[id], &given[id], &own[id / 4 % 2]};
   int *p = pointers[which];
   *p = id;
   *p += 100;
   const int direct = which == 0 ? *mine :
                      which == 1 ? shared[id] :
                      which == 2 ? given[id] : own[0] + own[1];
   if (direct == id + 100 && p != NULL && to_global(p) == (which == 0 ? mine : NULL) &&
       (to_local(p) != NULL) == (which == 1 || which == 2) &&
       (to_private(p) != NULL) == (which == 3) &&
       (which != 1 || get_fence(p) == CLK_LOCAL_MEM_FENCE))
      atomic_inc(o);
}
