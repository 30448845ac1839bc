// nir_opt_algebraic makes b + floor(a) of a + (b - fract(a)), though the sums may not be changed.
// run: k zeros:1 0xbeffffff --expect o=0x33000000 --ulp 0
kernel void k(global float *o, float a) { *o = a + (1.0f + -(a - floor(a))); }
