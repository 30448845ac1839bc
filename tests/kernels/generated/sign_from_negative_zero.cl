// NIR would make an fsign of this, which is not 0 for a NaN or for -0.
// run: k -g 2 zeros:2 0x7fc00000,0x80000000 --expect o=0,0
kernel void k(global uint *o, global const uint *in)
{
    float x = as_float(in[get_global_id(0)]);
    o[get_global_id(0)] = as_uint((float)(-0.0f < x) + -(float)(x < 0.0f));
}
