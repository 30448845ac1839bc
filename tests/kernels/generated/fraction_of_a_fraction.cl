// nir_opt_algebraic drops the second of two fracts, though the first may be rounded up to 1.
// run: k zeros:1 0xb0000000 --expect o=0
kernel void k(global uint *o, float a)
{
    float fraction = a - floor(a);
    *o = as_uint(fraction - floor(fraction));
}
