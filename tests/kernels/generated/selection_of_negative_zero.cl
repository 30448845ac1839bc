// The compilers below zink and virgl make b2f of these, and lose the sign of the zero.
// run: k zeros:3 0 --expect o=0x80000000,0,0
kernel void k(global uint *o, uint a)
{
    o[0] = as_uint(select(-0.0f, 1.0f, a == 1));
    o[1] = as_uint(select(0.0f, -1.0f, a == 2));
    o[2] = as_uint((float)(a < 3) - 1.0f);
}
