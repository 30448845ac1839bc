// run: reduce_add --options=-cl-std=CL3.0 -g 434 -l 200 zeros:1 --expect o=868
// run: inclusive_add --options=-cl-std=CL3.0 -g 434 -l 200 zeros:1 --expect o=868
// run: exclusive_add --options=-cl-std=CL3.0 -g 434 -l 200 zeros:1 --expect o=868
// run: min_max --options=-cl-std=CL3.0 -g 434 -l 200 zeros:1 --expect o=868
// run: exclusive_max --options=-cl-std=CL3.0 -g 434 -l 200 zeros:1 --expect o=868
// run: exclusive_min --options=-cl-std=CL3.0 -g 434 -l 200 zeros:1 --expect o=868
// run: broadcast --options=-cl-std=CL3.0 -g 434 -l 200 zeros:1 --expect o=868
// run: votes --options=-cl-std=CL3.0 -g 434 -l 200 zeros:1 --expect o=868
// fails on softpipe virgl: does not divide
#define KERNEL(name, ...) kernel void name(global int *o) { \
   int i = get_local_id(0), n = get_local_size(0);         \
   for (int round = 0; round < 2; round++) if (__VA_ARGS__) atomic_inc(o); }
KERNEL(reduce_add, work_group_reduce_add(i) == n * (n - 1) / 2)
KERNEL(inclusive_add, work_group_scan_inclusive_add((long)i << 32) == (long)(i * (i + 1) / 2) << 32)
KERNEL(exclusive_add, work_group_scan_exclusive_add(0.5f) == 0.5f * i)
KERNEL(min_max, (work_group_reduce_min(5 - i) == 6 - n) &
                (work_group_reduce_max((uint)(i - 1)) == UINT_MAX))
KERNEL(exclusive_max, work_group_scan_exclusive_max(-i) == (i ? 0 : INT_MIN))
KERNEL(exclusive_min, work_group_scan_exclusive_min((float)-i) == (i ? 1 - i : INFINITY))
KERNEL(broadcast, work_group_broadcast(3 * i, n - 1) == 3 * (n - 1))
KERNEL(votes, !!work_group_any(i == n - 1) & !work_group_all(i) &
              !!work_group_all(i + 1) & !work_group_any(0))
