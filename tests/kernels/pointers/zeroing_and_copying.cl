// The sizes lie on both sides of each length from which a copy becomes a loop.
// run: k --options=-DN=5 0 --expect o=65325
// run: k --options=-DN=33 0 --expect o=65325
// run: k --options=-DN=171 0 --expect o=65325
typedef struct { int a[2][N]; struct { short s, t; } b[N]; } tight;
typedef struct { char c; int a[N]; char d[3]; } padded;
kernel void k(global int *o) {
   const int last = *o + N - 1;
   tight t = {0};
   padded p = {0};
   t.a[1][last] = 1, t.b[last].t = 20, p.a[last] = 300, p.d[*o + 2] = 4;
   tight u = t;
   padded q = p;
   u.a[*o][*o] += 5000, q.a[*o] += 60000, t.a[1][last] = p.a[last] = 0;
   for (int i = 0; i <= last; i++)
      *o += u.a[0][i] + u.a[1][i] + u.b[i].s + u.b[i].t + q.a[i] + t.a[1][i] + p.a[i];
   *o += q.c + q.d[2];
}
