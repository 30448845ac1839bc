// nir_to_tgsi's nir_opt_algebraic makes a 64-bit fsign of this, on which tgsi_exec aborts.
// run: k zeros:1 -3 --expect o=-1
// fails on softpipe: exec_instruction
kernel void k(global long *o, double a) { *o = (long)(0.0 < a) + -(long)(a < 0.0); }
