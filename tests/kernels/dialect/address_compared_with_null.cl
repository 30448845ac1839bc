// run: k 0*8 range:64 --expect o=7
kernel void k(global long *o, global const int *n) {
   int x = n[7], *p = &x;
   if (p == 0) {
      x = n[1];
      o[1] = 1;
   }
   *o = x;
}
