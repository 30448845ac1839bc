// run: k 0 --expect o=31
constant int one = 1, pair[2] = {20, 30};
constant int *constant table[] = {&one, &pair[1]};
kernel void k(global int *o) { *o = *table[*o] + *table[*o + 1]; }
