// libclc's own calls still reach libclc's.
// run: k 0*8 range:64 --expect o=27
__attribute__((overloadable)) float exp(float x) { return 7; }
kernel void k(global long *o, global const int *n) {
   *o = exp((float)n[1]) + 10 * (int)exp((float2)n[1]).y;
}
