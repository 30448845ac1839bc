// llvmpipe discards an access beyond local memory. gallivm gives ~0 for a division by zero, and the
// shift keeps that far from the array. The required size lets the compiler bound `i`.
// run: k --options='-DINDEX=i%(n&15u)>>4' -g 16 -l 16 zeros:17 0 --expect o=42
// run: k --options='-DINDEX=(i%(n&15u)>>4)+i' -g 16 -l 16 zeros:17 0 --expect o=42
// run: k --options='-DINDEX=i/n>>4' -g 16 -l 16 zeros:17 0 --expect o=42
// run: k --options='-DINDEX=i&1?i/n>>4:i' -g 16 -l 16 zeros:17 0 --expect o=42
// run: k --options='-DINDEX=7u%(n&15u)>>4' -g 16 -l 16 zeros:17 0 --expect o=42
// run: k --options='-DINDEX=7u/n>>4' -g 16 -l 16 zeros:17 0 --expect o=42
// only on llvmpipe
__attribute__((reqd_work_group_size(16, 1, 1)))
kernel void k(global int *o, uint n) {
   local int array[1024];
   uint i = get_local_id(0);
   array[INDEX] = 1;
   barrier(CLK_LOCAL_MEM_FENCE);
   o[1 + i] = array[INDEX];
   o[0] = 42;
}
