// run: k -g 4 0*4 --expect out=1,2.7182817,12.182494,0.049787067 --ulp 4
constant float table[] = {0, 1, 2.5f, -3};
kernel void k(global float *out) { out[get_global_id(0)] = exp(table[get_global_id(0)]); }
