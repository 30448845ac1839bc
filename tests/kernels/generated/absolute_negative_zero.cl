// nir_opt_algebraic drops the fabs of what is never below zero, though that may be -0.
// run: k zeros:1 5 --expect o=0
kernel void k(global uint *o, float a) { *o = as_uint(fabs(-0.0f * a)); }
