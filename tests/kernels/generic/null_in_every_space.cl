// run: k --options=-cl-std=CL3.0 0 --expect o=711
kernel void k(global int *o) {
   local int first;
   local int *none = *o ? &first : NULL, *some = *o ? NULL : &first;
   int *p = none, *q = some;
   *q = 7;
   *o = (p == NULL) + 10 * (q != NULL) + 100 * (p ? *p : first);
}
