// run: k 0*8 range:64 --expect o=1099511627781,10,7,9223372036854775799
kernel void k(global long *o, global const int *n) {
   ulong x = n[5];
   unsigned long long y = ~0ULL;
   y += n[3];
   o[0] = ((x << 32 | x) & 0xffffffffULL) + (1ULL << n[40]);
   o[1] = y + sizeof(long long);
   o[2] = min((ulong)n[9], 5ULL) + clz(1ULL << 62) + ((long2)n[3] & 1LL).y;
   o[3] = __LONG_LONG_MAX__ - __SIZEOF_LONG_LONG__;
}
