// NVIDIA counts the iterations of these loops as if their counters could not wrap round.
// run: k zeros:8 5 --expect o=2,9,3,6,4,3,15,1
kernel void k(global uint *o, uint x)
{
    uint trips[8] = {0};
    for (uint i = x % 3; i <= 0xfffffff8; i -= 2)
        trips[0]++;
    for (uint i = 0x80000002 + x; i != 0x7ffffffe; i--)
        trips[1]++;
    for (uint i = 0x7ffffffb + x; (int)i < 0x115afdd8; i += 0x3073a9f3)
        trips[2]++;
    for (ulong i = x % 10; i >> 1 < 0x7ffffffffffffffd; i--)
        trips[3]++;
    for (uint i = x % 10 + 3; (int)i >= 1; i <<= 7)
        trips[4]++;
    for (uint i = 0xfffffffe - x % 2; i > 0xffc00000; i *= 128)
        trips[5]++;
    for (uint i = 7; i < 0x70000000 + x % 4; i <<= 2)
        trips[6]++;
    int from_least = 0x80000001 + x;
    do
        trips[7]++;
    while ((from_least -= 3) > 0x7fffffec);
    vstore8(vload8(0, trips), 0, o);
}
