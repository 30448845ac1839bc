// The compiler below the driver keeps neither the sign of a zero nor a NaN, as GLSL's need not.
// run: k zeros:1 0 --expect o=0x80000000
// fails on virgl zink: got 0
kernel void k(global uint *o, uint a) { *o = as_uint(select(-0.0f, 1.0f, a == 1)); }
