// Each of these meets a rule of nir_opt_algebraic that radeonsi's options switch on.
// run: sign_of zeros:1 0x7fc00000 --expect o=0
// run: snorm zeros:1 0x08244336 --expect o=2083
// run: mask zeros:1 1 0x80000000 --expect o=0xfffffffe
// run: funnel zeros:1 0x80000000 32 --expect o=0x80000001
kernel void sign_of(global int *o, float x) { *o = (0.0f < x) - (x < 0.0f); }

kernel void snorm(global uint *o, int x)
{
    *o = fmin(1.0f, fmax(-1.0f, (x >> 16) * 0x1.0002p-15f)) * 32767;
}

kernel void mask(global uint *o, uint offset, uint width)
{
    *o = ((1u << min(width, 32 - (offset & 31))) - 1) << offset;
}

kernel void funnel(global uint *o, uint x, uint c) { *o = c == 0 ? x : 1u << (32 - c) | x >> c; }
