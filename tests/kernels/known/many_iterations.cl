// The llvmpipe that virgl's server renders with ends a loop after 65,535 iterations.
// run: k 1 70000 --expect o=0xdfabe91
// fails on virgl: 1 of 1 uint differ
kernel void k(global uint *o, uint n)
{
    uint x = *o;
    for (uint i = 0; i < n; i++)
        x = x * 31 ^ i;
    *o = x;
}
