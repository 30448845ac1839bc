// gallivm emits llvm.fmuladd for an ffma, and LLVM rounds a product of two constants in that.
// run: k zeros:1 -1 --expect o=0x3a000400 --ulp 0
kernel void k(global float *o, float c) { *o = fma(0x1.001p0f, 0x1.001p0f, c); }
