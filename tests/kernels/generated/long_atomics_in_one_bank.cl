// On NVIDIA, work-items from the third on would get a wrong value from the atomic.
// run: k -g 62 -l 31 zeros:1 2,2 --expect o=0
// fails on softpipe virgl: atom_and
#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable
__attribute__((reqd_work_group_size(31, 1, 1)))
kernel void k(global uint *o, global const uint *in)
{
    local union { uint uints[16]; ulong ulongs[8]; } rows[31] __attribute__((aligned(16)));
    uint row = get_local_id(0), id = get_global_id(0), hash = 7, expected = 7;
    uint turns = in[get_group_id(0)] % 6 + 1;
    for (uint i = 0; i < 16; i++)
        rows[row].uints[i] = 16 * id + i;
    for (uint turn = 0; turn < turns; turn++) {
        ulong old = atom_and(&rows[row].ulongs[4], ~0ul);
        hash = (hash * 31 ^ (uint)old) * 31 ^ (uint)(old >> 32);
    }
    for (uint turn = 0; turn < 3; turn++)
        expected = (expected * 31 ^ 16 * id + 8) * 31 ^ 16 * id + 9;
    if (hash != expected)
        *o = 1;
}
