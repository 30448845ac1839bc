// run: k --options=-cl-std=CL3.0 0 --expect o=2
void store(int *p, int is_local) {
   if (is_local)
      *(local int *)p = 1;
   else
      *(global int *)p = 2;
}
kernel void k(global int *o) { store(o, *o); }
