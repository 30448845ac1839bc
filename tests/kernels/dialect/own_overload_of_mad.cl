// run: k 0*8 range:64 --expect o=7
__attribute__((overloadable)) float mad(float a, float b, float c) { return 7; }
kernel void k(global long *o, global const int *n) { *o = mad(1.0f, 1.0f, (float)n[1]); }
