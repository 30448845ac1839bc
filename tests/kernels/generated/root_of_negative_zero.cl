// nir_opt_algebraic drops the fabs of what is never below zero, though that may be -0.
// run: k zeros:1 0x80000000 --expect o=0
kernel void k(global uint *o, float a) { *o = as_uint(fabs(sqrt(a))); }
