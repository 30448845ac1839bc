// run: full --options=-cl-std=CL3.0 0*8 range:64 --expect o=72
// run: partial --options=-cl-std=CL3.0 0*8 range:64 --expect o=72
// run: never --options=-cl-std=CL3.0 0*8 range:64 --expect o=72
// run: attribute --options=-cl-std=CL3.0 0*8 range:64 --expect o=72
#define KERNEL(name, HINT) kernel void name(global long *o, global const int *n) { \
   HINT for (int j = 0; j < 2; j++) {                             \
      int i = 0;                                                  \
      HINT do *o += n[i]; while (++i < 8);                        \
      HINT while (i--) { if (i & 1) continue; ++*o; }             \
      HINT do { ++*o; } while (0);                                \
      HINT do { if (++i == n[3]) break; } while (i < 9 && n[1]);  \
      *o += i;                                                    \
   } }
KERNEL(full, _Pragma("unroll"))
KERNEL(partial, _Pragma("unroll 3"))
KERNEL(never, _Pragma("nounroll"))
KERNEL(attribute, __attribute__((opencl_unroll_hint(2))))
