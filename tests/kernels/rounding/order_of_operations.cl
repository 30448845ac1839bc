// Each fadd and fmul rounds once, in order. `n` is 1, which the compiler cannot know.
// run: magic_number 0 --expect o=4
// run: absorbed 0 --expect o=0
// run: nested 0 --expect o=0
// run: overflow 0 --expect o=1
// run: compared 0 --expect o=0
// run: root 0 --expect o=1
#define KERNEL(name, ...) kernel void name(global int *o) { const int n = *o + 1; __VA_ARGS__ }
KERNEL(magic_number, float x = n * 0.75f; *o = 4 * ((x + 0x1.8p23f) - 0x1.8p23f);)
KERNEL(absorbed, float big = n << 24, small = n; *o = (big + small) - big;)
KERNEL(nested, float x = n; *o = (x + (x + 0x1p24f)) - 0x1p24f;)
KERNEL(overflow, float x = n * 0x1p100f; *o = isinf(x * 0x1p100f * 0x1p-100f);)
KERNEL(compared, float x = n * 0x1p-30f; *o = x + 1 > 1;)
KERNEL(root, double x = 2 * n, root = sqrt(x); *o = root * root != x;)
