// nir_opt_algebraic_late drops these shifts, as if their counts were taken modulo 32.
// run: k zeros:1 0x100000003 --expect o=0x300000001
kernel void k(global ulong *o, ulong x) { *o = rotate(x, 0xffffffe0ul); }
