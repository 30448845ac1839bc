// The Mesa 22.3 below virgl's server uses the counter's next value in the last iteration.
// run: k zeros:1 5 --expect o=0x91918f0f
kernel void k(global uint *o, global uint *in)
{
    uint hash = 0xcdcdcdcd, i = in[get_group_id(0) % 32] % 6 - 1;
    do {
        hash = hash * 31 ^ i;
        i += 2;
    } while ((int)i < 7);
    o[get_global_id(0)] = hash;
}
