// nir_opt_algebraic makes an fabs of copysign's mask, and drops it in the same pass.
// run: k zeros:2 0x80000000 0x80000000 --expect o=0x80000000,0
kernel void k(global uint *o, float a, float b)
{
    o[0] = as_uint(copysign(0.0f * a, -2.0f) + b);
    o[1] = as_uint(copysign(0.0f * -a, 2.0f) + b);
}
