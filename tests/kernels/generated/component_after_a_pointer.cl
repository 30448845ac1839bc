// nir_opt_dead_write_vars takes the store to x to overwrite the one to y.
// run: k zeros:4 -g 1 --expect o=2,3,10,5
kernel void k(global uint *o)
{
    uint2 pairs[2];
    #pragma unroll
    for (uint i = 0; i < 4; i++)
        ((private uint *)pairs)[i] = 2 + i;
    pairs[1].x = 10;
    #pragma unroll
    for (uint i = 0; i < 4; i++)
        o[i] = ((private uint *)pairs)[i];
}
