// NVIDIA counts the iterations of these loops as if their counters could not wrap round.
// run: k zeros:3 5 --expect o=2,9,3
kernel void k(global uint *o, uint x)
{
    uint trips[3] = {0};
    for (uint i = x % 3; i <= 0xfffffff8; i -= 2)
        trips[0]++;
    for (uint i = 0x80000002 + x; i != 0x7ffffffe; i--)
        trips[1]++;
    for (uint i = 0x7ffffffb + x; (int)i < 0x115afdd8; i += 0x3073a9f3)
        trips[2]++;
    vstore3(vload3(0, trips), 0, o);
}
