// run: k 0 --expect o=321
kernel void k(global int *o) {
   int digits[] = {1, 2, 3};
   int left = 5;
   for (int *p = digits + 2 + *o; p >= digits && left--; p--)
      *o = 10 * *o + *p;
}
