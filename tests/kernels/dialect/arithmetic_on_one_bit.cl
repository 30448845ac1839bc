// run: bools 0*8 range:64 --expect o=112
// run: bit_ints 0*8 range:64 --expect o=0xee
kernel void bools(global long *o, global const int *n) {
   bool a = n[1], b = n[0], c[2] = {n[1]};
   a--, --b;
   *o = 1000 * a + 100 * b + 10 * c[n[0]]--;
   *o += c[0] + 2 * --c[1];
}
kernel void bit_ints(global long *o, global const int *n) {
   unsigned _BitInt(1) one = n[1], zero = n[0], real = (float)n[1];
   int bits[] = {real, zero < one, one >> zero, one % one,
                 one / one, one * one, zero - one, one + one};
   for (int i = 0; i < 8; i++) *o = *o << 1 | bits[i];
}
