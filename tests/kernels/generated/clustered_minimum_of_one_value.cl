// ACO would read the minimum from the last lane, which is inactive.
// run: k -g 4 -l 4 zeros:1 27 --options=-cl-std=CL3.0 --expect o=27
// fails on softpipe virgl: sub_group_clustered_reduce_min
kernel void k(global long *o, long x) { *o = sub_group_clustered_reduce_min(x, 4); }
