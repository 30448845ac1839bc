// run: k --options=-cl-std=CL3.0 zeros:4 --expect o=100,105,0xbc,3
kernel void k(global int *o) {
   int zero = *o;
   o[0] = dot((uchar4)(1, 2, 3, 4 + zero), (uchar4)(10));
   o[1] = dot_acc_sat_4x8packed_su_int(0xff02 + zero, 0x0304, 100);
   o[2] = bitfield_extract_unsigned(0xabcd + zero, 4, 8);
   o[3] = __builtin_expect(zero + 3, 3);
}
