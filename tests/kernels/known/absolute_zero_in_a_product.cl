// The absolute value of a double -0 is -0 here, in spite of keeps_sign_of_zero.
// run: k zeros:1 0x8000000000000000,2 --expect o=0
// fails on softpipe: expected 0
kernel void k(global ulong *o, global double *a) { *o = as_ulong(a[1] * fabs(a[0])); }
