// run: k 0*8 range:64 --expect o=7
__attribute__((used)) static int spare(int x) { return x; }
__attribute__((used, section("data"))) static constant int three = 3;
__attribute__((used, annotate("note"))) int four(void) { return 4; }
kernel void k(global long *o, global const int *n) { *o = three + four(); }
