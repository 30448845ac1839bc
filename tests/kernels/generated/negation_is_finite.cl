// nir_to_tgsi loses an fneg below the fabs that NIR's late rules make of fisfinite.
// run: k zeros:2 0xff800000 0x5f082405 --expect o=0,1
kernel void k(global int *o, float a, float b)
{
    o[0] = isfinite(-a);
    o[1] = isfinite(fabs(b));
}
