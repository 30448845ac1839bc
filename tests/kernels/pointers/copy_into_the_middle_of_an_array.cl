// run: k 0 --expect o=2339
kernel void k(global int *o) {
   int from[] = {*o + 1, 2, 3};
   struct { int a, b[2], c; } to;
   int row[4];
   to.a = to.b[0] = to.b[1] = to.c = row[0] = row[1] = row[2] = row[3] = 9;
   __builtin_memcpy(&row[1], from, sizeof(from));
   __builtin_memcpy(&to.a, from, sizeof(from));
   *o = 1000 * row[2] + 100 * row[3] + 10 * to.b[1] + to.c;
}
