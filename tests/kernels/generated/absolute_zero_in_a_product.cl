// With a mask that it can see, NIR makes an fabs again, and that of softpipe keeps the sign of -0.
// run: k zeros:1 0x8000000000000000,2 --expect o=0
kernel void k(global ulong *o, global double *a) { *o = as_ulong(a[1] * fabs(a[0])); }
