// run: k 0*8 range:64 --expect o=7
__attribute__((overloadable)) int abs_diff(int a, int b, int c);
__attribute__((overloadable)) float fabs(float);
kernel void k(global long *o, global const int *n) {
   *o = abs_diff(n[2], n[7]) + fabs(-2.0f * n[1]);
}
