// run: k 0*8 range:64 --expect o=1006
typedef struct { float a; } S;
__attribute__((overloadable)) S mad(S x, S y, S z) { return (S){mad(x.a, y.a, z.a)}; }
__attribute__((overloadable)) static int min(S x, int mad) { return min((int)x.a, mad); }
__attribute__((overloadable)) static int min(int a, int b) { return 100; }
kernel void k(global long *o, global const int *n) {
   S s = {n[2]};
   *o = min(mad(s, s, s), 9) + min(1, 2) + min(n[9] * 100L, 1000L);
}
