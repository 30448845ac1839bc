// Under separates_shared_widths, a 64-bit atomic must still see narrower stores and atomics.
// run: k zeros:2 5 --expect o=0x0007000100000005,7
// fails on softpipe virgl: atom_add
#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
kernel void k(global ulong *o, uint a)
{
    local ulong s[2];
    ((local uint2 *)s)[a & 2] = (uint2)(a, 0);
    atomic_inc((local uint *)s + (a & 2) + 1);
    ((local uchar *)s)[a + 1] = 7;
    barrier(CLK_LOCAL_MEM_FENCE);
    o[0] = atom_add(s, 1ul);
    o[1] = ((local ushort *)s)[a - 2];
}
