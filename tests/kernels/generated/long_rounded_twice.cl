// nir_opt_algebraic converts a long straight to a float, though it was first rounded to a double.
// run: k zeros:1 0xffffff7fffffffff --expect o=0x5f800000
kernel void k(global uint *o, ulong a) { *o = as_uint((float)(double)a); }
