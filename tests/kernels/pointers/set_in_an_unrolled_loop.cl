// The pointer is null in the first round, and from then on points to a 6, which ends the counting.
// run: k 0 6,7 3 --expect count=1
kernel void k(global uint *count, global const uint *table, uint rounds) {
   uint values[2] = {table[1], table[0]};
   uint *p = 0;
   for (uint round = 0; round < rounds; round++) {
      if ((p ? *p : 7) != 6) {
         uint i = 0;
         do {
            p = &values[1];
         } while (++i < 2);
         ++*count;
      }
   }
}
