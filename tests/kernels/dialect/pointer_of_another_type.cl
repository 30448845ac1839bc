// It is only a warning.
// run: k 0*8 range:64 --expect o=7
kernel void k(global long *o, global const int *n) {
   global const int2 *pairs = n;
   *o = pairs[3].y;
}
