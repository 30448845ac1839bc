// run: k 9*4 null null 0 --expect out=-1,-1,0,9
// run: k 9*4 5,6 5,6 2 --expect out=5,5,11,9
kernel void k(global int *out, global int *g, constant int *c, int count) {
   out[0] = g ? *g : -1;
   out[1] = c ? *c : -1;
   out[2] = 0;
   for (int i = 0; i < count; i++) out[2] += g[i];
   if (get_global_id(0) == 7 && count > 0) out[3] = c[1 << 20];
}
