// Once a buffer has a signed atomic minimum or maximum, virglrenderer makes its unsigned ones signed.
// run: k 5,5 -1 --expect o=-1,5
// fails on virgl: expected 5, got -1
kernel void k(global int *o, int a) { atomic_min(o, a); atomic_min((global uint *)o + 1, (uint)a); }
