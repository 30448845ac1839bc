// The root of -0 is -0, which NIR takes to need no fabs.
// run: k zeros:1 0x80000000 --expect o=0
kernel void k(global uint *o, float a) { *o = as_uint(fabs(sqrt(a))); }
