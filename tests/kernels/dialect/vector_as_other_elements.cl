// run: k 0*8 range:64 --expect o=24
#define TRY(V, P) {                                                     \
   V v = (V)(-n[1]); P read = *(P *)&v; *(P *)&v = (P)n[0];             \
   *o += *(char *)&read == -1 && v.x != -1 && *(char *)&v == 0; }
#define NARROW(V) TRY(V, uchar) TRY(V, short)
#define EVERY(V) NARROW(V) TRY(V, ushort3) TRY(V, int3) TRY(V, long3)
kernel void k(global long *o, global const int *n) {
   NARROW(char3) NARROW(short3) TRY(short3, ushort3)
   NARROW(int3) TRY(int3, ushort3) TRY(int3, int3)
   EVERY(long3) EVERY(int8) EVERY(long16)
}
