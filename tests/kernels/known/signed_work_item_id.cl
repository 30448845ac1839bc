// virglrenderer hands an id to a signed instruction as a uvec4, and its GLSL does not compile.
// run: k -g 4 -l 4 zeros:4 2 --expect o=0,1,2,2
// fails on virgl: expected 1, got 0
kernel void k(global int *o, int n) { o[get_global_id(0)] = min((int)get_local_id(0), n); }
