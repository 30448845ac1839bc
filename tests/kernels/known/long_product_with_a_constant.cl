// virglrenderer miscomputes the TGSI of some 64-bit products, which softpipe runs correctly.
// run: k zeros:1 0x40000001 --expect o=0x8000000040000001
// fails on virgl: 1 of 1 ulong differ
kernel void k(global ulong *o, ulong a) { *o = a * 0x8000000000000001ul; }
