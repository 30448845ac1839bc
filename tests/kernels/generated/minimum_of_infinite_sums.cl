// NIR's late rules take a constant term out of a minimum, though one sum is a NaN.
// run: k zeros:1 0 0xff800000 --expect o=0x7f800000
kernel void k(global uint *o, float a, float b) { *o = as_uint(fmin(INFINITY + a, INFINITY + b)); }
