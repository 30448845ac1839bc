// Each layout holds the ints 0 to 15. The result has a bit for each access that was wrong.
// run: k --options='-w -DSPACE=private -DLAYOUT=0 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=private -DLAYOUT=1 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=private -DLAYOUT=2 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=private -DLAYOUT=3 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=local -DLAYOUT=0 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=local -DLAYOUT=1 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=local -DLAYOUT=2 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=local -DLAYOUT=3 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=constant -DLAYOUT=0 -DWRITABLE=0' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=constant -DLAYOUT=1 -DWRITABLE=0' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=constant -DLAYOUT=2 -DWRITABLE=0' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=constant -DLAYOUT=3 -DWRITABLE=0' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=global -DLAYOUT=0 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=global -DLAYOUT=1 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=global -DLAYOUT=2 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=global -DLAYOUT=3 -DWRITABLE=1' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=generic -DLAYOUT=0 -DWRITABLE=1 -cl-std=CL3.0' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=generic -DLAYOUT=1 -DWRITABLE=1 -cl-std=CL3.0' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=generic -DLAYOUT=2 -DWRITABLE=1 -cl-std=CL3.0' 0*64 --expect o=0,1
// run: k --options='-w -DSPACE=generic -DLAYOUT=3 -DWRITABLE=1 -cl-std=CL3.0' 0*64 --expect o=0,1
#if LAYOUT == 0
typedef int T[4][4];
#define VALUES {{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}, {12, 13, 14, 15}}
#define FIRST &v[0][0]
#define LAST v[3][3]
#elif LAYOUT == 1
typedef int T[2][2][4];
#define VALUES {{{0, 1, 2, 3}, {4, 5, 6, 7}}, {{8, 9, 10, 11}, {12, 13, 14, 15}}}
#define FIRST v[0][0]
#define LAST v[1][1][3]
#elif LAYOUT == 2
typedef int8 T[2];
#define VALUES {(int8)(0, 1, 2, 3, 4, 5, 6, 7), (int8)(8, 9, 10, 11, 12, 13, 14, 15)}
#define FIRST (SPACE int *)(v + (WRITABLE ? 0 : zero))
#define LAST v[1].s7
#else
typedef struct { int a[2], b[2]; } T[4];
#define VALUES {{{0, 1}, {2, 3}}, {{4, 5}, {6, 7}}, {{8, 9}, {10, 11}}, {{12, 13}, {14, 15}}}
#define FIRST v[0].a
#define LAST v[3].b[1]
#endif

#define FILL for (int i = 0; i < 16; i++) ((SPACE int *)v)[i] = i
#define DECLARE_private T v = VALUES
#define DECLARE_generic T v = VALUES
#define DECLARE_constant constant T v = VALUES
#define DECLARE_local local T v; FILL
#define DECLARE_global __typeof__((*(global T *)0)[0]) *v = (global void *)(o + 32); FILL
#define DECLARE_IN(space) DECLARE_##space
#define DECLARE(space) DECLARE_IN(space)

kernel void k(global int *o) {
   DECLARE(SPACE);
   const int zero = *o;
   SPACE int *p = FIRST;
   int sum = 0;
   for (int i = 0; i < 16; i++)
      sum += i * p[i];
   int wrong = sum != 1240;
   wrong |= ((FIRST)[13] != 13) << 1;
   wrong |= ((FIRST)[zero + 14] != 14) << 2;
   wrong |= ((p + 12 + zero)[-7] != 5) << 3;
   wrong |= (vload4(0, p + 6).w != 9) << 4;
   for (size_t i = 0; i < zero + 16; i++)
      sum -= i * (FIRST)[i];
   wrong |= (sum != 0) << 5;
#if WRITABLE
   (FIRST)[15] = 100;
   wrong |= (LAST != 100) << 6;
   LAST = 200; p[zero + 15] += 1;
   wrong |= (LAST != 201) << 7;
   LAST = 300; (FIRST)[zero + 15] += 1;
   wrong |= (LAST != 301) << 8;
#endif
   *o = wrong;
   o[1] = 1;
}
