// Each bit size has its own shared memory under separates_shared_widths. Trefoil makes dwords of
// the loads and stores, and a 64-bit atomic does not see those.
// run: k zeros:1 5 --expect o=5
// fails on zink: expected 5
// fails on softpipe virgl: atom_add
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
kernel void k(global ulong *o, uint a)
{
    local ulong s[2];
    ((local uint *)s)[a & 2] = a;
    ((local uint *)s)[(a & 2) + 1] = 0;
    barrier(CLK_LOCAL_MEM_FENCE);
    *o = atom_add(s, 1ul);
}
