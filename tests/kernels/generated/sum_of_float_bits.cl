// zink gives SPIR-V's sum of integers a float.
// run: k -g 4 -l 4 zeros:1 0.5 --expect o=0xfe400000
// fails on softpipe virgl: sub_group_reduce_add
kernel void k(global uint *o, float x)
{
    *o = sub_group_reduce_add(as_uint(x * (get_local_id(0) + 1)));
}
