// NIR takes a square root for never negative and drops the fabs, but that of -0 is -0.
// run: k zeros:1 0x80000000 --expect o=0
// fails on llvmpipe softpipe virgl zink: expected 0
kernel void k(global uint *o, float a) { *o = as_uint(fabs(sqrt(a))); }
