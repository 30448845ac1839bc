// radeonsi peels the loop, and NIR then takes the zero to be its own absolute value.
// run: k zeros:1 --expect o=0
kernel void k(global uint *o)
{
    float x = 0;
    for (int i = 26; i != 1; i >>= 2) {
        x = -0.0f;
        ushort j = 0xffff;
        while (++j < 2) {}
    }
    *o = as_uint(fabs(x));
}
