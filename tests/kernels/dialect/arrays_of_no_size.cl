// run: declared 0*8 range:64 --expect o=7
// run: in_union 0*8 range:64 --expect o=0xa0806
// run: flexible 0*8 range:64 --expect o=7
// run: in_table 0*8 range:64 --expect o=27
extern constant int t[];
kernel void declared(global long *o, global const int *n) { *o = t[n[1]] + t[0]; }
constant int t[] = {1, 6};

kernel void in_union(global long *o, global const int *n) {
   struct { char c; union { uchar bytes[8]; ushort halves[0]; } u; } s;
   for (int i = 0; i < 8; i++) s.u.bytes[i] = n[i];
   *o = s.u.halves[1] + s.u.halves[n[2]] + (sizeof(s) << 16);
}

typedef struct row { char c; int2 a[]; } row;
typedef struct { global const row *r; int i; } cursor;
cursor next(cursor c) { c.i++; return c; }
kernel void flexible(global long *o, global const int *n) {
   cursor c = {(global const row *)n, 1};
   c = next(c);
   *o = c.r->a[c.i].y;
}

typedef struct { char c; long mark[0]; short s; } S;
constant S table[] = {{1, {}, 2}, {3, {}, 4}};
constant S *constant last = &table[1];
kernel void in_table(global long *o, global const int *n) {
   S copy[2];
   copy[n[1]] = table[n[0]];
   *o = last->c + *(constant short *)last->mark + 10 * copy[1].s;
}
