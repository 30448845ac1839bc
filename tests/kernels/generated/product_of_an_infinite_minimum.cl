// lavapipe 25.0 takes a minimum with a number to be finite, and a root to be no NaN.
// run: k zeros:2 0xff800000 0x7fc00000 --expect o=1,1
kernel void k(global int *o, float a, float b)
{
    o[0] = isnan(fmin(1.0f, a) * 0.0f);
    o[1] = isnan(select(sqrt(b), 0.0f, b < 0.0f));
}
