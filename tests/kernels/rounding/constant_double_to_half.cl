// It rounds once.
// run: k 0,0 --expect h=0x3c01,0x3c01 --ulp 0
kernel void k(global half *h) {
   vstore_half(1 + 0x1p-11 + 0x1p-40, 0, h);
   vstore_half_rtp(1 + 0x1p-40, 1, h);
}
