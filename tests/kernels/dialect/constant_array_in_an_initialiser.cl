// The rest of each initialiser is not constant.
// run: matrix 0*8 range:64 --expect o=31
// run: structs 0*8 range:64 --expect o=951
// run: structs --options=-cl-std=CL3.0 0*8 range:64 --expect o=951
// run: pointers 0*8 range:64 --expect o=7
kernel void matrix(global long *o, global const int *n) {
   float m[2][5] = {{n[1], n[2], 0, 0, n[3]}, {0, 0, 0, 0, 1}};
   *o = m[n[0]][4] * 10 + m[n[1]][4];
}
typedef struct { char c; short2 v; } P;
typedef struct { int first; P p[3]; long sparse[99]; char s[40]; } S;
int f(int i) {
   S s = {i, {{1, 2}, {3, (short2)(4, 5)}, {6, 7}}, {8, 9}, "abc"};
   return s.first + 10 * s.p[i].v.y + 100 * s.sparse[i] + s.s[i] - 'b';
}
kernel void structs(global long *o, global const int *n) { *o = f(n[1]); }
constant int a = 3, b = 4;
kernel void pointers(global long *o, global const int *n) {
   struct { int i; constant int *p[3]; } s = {n[1], {&a, &b, &a}};
   *o = *s.p[s.i] + *s.p[n[2]];
}
