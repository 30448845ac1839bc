// nir_opt_algebraic makes a 64-bit fsat of this, which TGSI's consumers get wrong.
// run: k zeros:1 0x1 --expect o=1
// run: k zeros:1 0.3 --expect o=1
kernel void k(global uint *o, double a) { *o = (a >= 0.0) & (1.0 >= a); }
