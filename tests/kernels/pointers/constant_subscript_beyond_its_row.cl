// run: k --options=-w 0 --expect o=89
kernel void k(global int *o) {
   int m[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
   m[2][-1] = 50;
   for (int i = 0; i < 9; i++)
      *o += m[0][i];
}
