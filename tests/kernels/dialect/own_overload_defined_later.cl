// run: k 0*8 range:64 --expect o=7
__attribute__((overloadable)) size_t get_local_id(uint d);
kernel void k(global long *o, global const int *n) { *o = get_local_id(n[5]); }
__attribute__((overloadable)) size_t get_local_id(uint d) { return d + 2; }
