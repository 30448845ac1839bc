// ACO would multiply the first byte by 16, and not the third.
// run: k zeros:1 0x5e8a1ff1 --options=-cl-std=CL3.0 --expect o=0x8a0
kernel void k(global uint *o, uint x) { *o = dot_4x8packed_uu_uint(x, 0x100000); }
