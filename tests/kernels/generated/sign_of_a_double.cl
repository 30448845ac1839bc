// nir_to_tgsi's nir_opt_algebraic makes a 64-bit fsign of this, on which tgsi_exec aborts.
// run: k zeros:1 -3 --expect o=-1
kernel void k(global long *o, double a) { *o = (long)(0.0 < a) + -(long)(a < 0.0); }
