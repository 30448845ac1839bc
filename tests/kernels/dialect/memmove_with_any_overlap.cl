// run: in_private 0*8 range:64 --expect o=0x00112567
// run: in_local --options=-cl-std=CL3.0 0*8 range:64 --expect o=0x00112567
// run: in_global 0*8 range:64 --expect o=0x00112567
// run: bytes 0*8 range:64 --expect o=0x0503020101
#define KERNEL(name, ...) kernel void name(global long *o, global const int *n) { \
   __VA_ARGS__;                                       \
   for (int i = 0; i < 8; i++) a[i] = n[i];           \
   __builtin_memmove(a + 1, a, 12);                   \
   __builtin_memmove(a + n[4], a + 5, 4 * n[2]);      \
   __builtin_memmove(a + n[3], a + 2, 4 * n[3]);      \
   __builtin_memmove(a, a + 7, 4 * n[0]);             \
   for (int i = 0; i < 8; i++) *o = *o << 4 | a[i]; }
KERNEL(in_private, int a[8])
KERNEL(in_local, local int a[8])
KERNEL(in_global, global int *a = (global int *)(o + 1))
kernel void bytes(global long *o, global const int *n) {
   *o = 0x0504030201;
   __builtin_memmove((global char *)o + 1, o, n[3]);
}
