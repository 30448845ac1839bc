// run: k --options=-cl-std=CL3.0 0 --expect o=310
int sum(const int *p, const int *end) {
   int total = 0;
   while (p < end)
      total += *p++;
   return total;
}
kernel void k(global int *o) {
   local int shared[3];
   int own[] = {1, 2, 3, 4};
   shared[0] = shared[1] = shared[2] = 100;
   *o = sum(own + *o, own + 4) + sum(shared + *o, shared + 3);
}
