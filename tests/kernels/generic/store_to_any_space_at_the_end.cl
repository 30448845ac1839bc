// run: k --options=-cl-std=CL3.0 0 --expect o=5
kernel void k(global int *o) { *(int *)((size_t)(int *)o ^ *o) = 5; }
