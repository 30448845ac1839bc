// A program that was written for a device without sub-groups may have its own.
// run: k 0*8 range:64 --expect o=7
int sub_group_all(int x) { return x + 1; }
kernel void k(global long *o, global const int *n) { *o = sub_group_all(n[6]); }
