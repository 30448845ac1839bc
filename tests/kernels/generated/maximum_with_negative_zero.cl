// nir_opt_algebraic makes +0 of the -0 in an fmin or fmax that it takes to ignore the sign of zero.
// run: k zeros:1 -1 --expect o=0x80000000
kernel void k(global uint *o, float a) { *o = as_uint(fmax(a, -0.0f)); }
