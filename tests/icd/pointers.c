/* Pointers as C programs use them: across inner arrays, and null in every address space. */
#include "harness.h"

/* Each of these holds the sixteen ints 0 to 15, and `first` points to the first. */
static const struct {
   const char *type;
   const char *values;
   const char *first;
} layouts[] = {
   {"int T[4][4]", "{{0, 1, 2, 3}, {4, 5, 6, 7}, {8, 9, 10, 11}, {12, 13, 14, 15}}", "&v[0][0]"},
   {"int T[2][2][4]", "{{{0, 1, 2, 3}, {4, 5, 6, 7}}, {{8, 9, 10, 11}, {12, 13, 14, 15}}}",
    "v[0][0]"},
   {"int8 T[2]", "{(int8)(0, 1, 2, 3, 4, 5, 6, 7), (int8)(8, 9, 10, 11, 12, 13, 14, 15)}",
    "(SPACE int *)(v + (WRITABLE ? 0 : zero))"},
   {"struct { int a[2], b[2]; } T[4]",
    "{{{0, 1}, {2, 3}}, {{4, 5}, {6, 7}}, {{8, 9}, {10, 11}}, {{12, 13}, {14, 15}}}", "v[0].a"},
};

/* Returns a bit for each way of reading, and then of writing, that was wrong. */
static const char walks[] = SOURCE(
   kernel void k(global int *o) {
      DECLARE;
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
      if (WRITABLE) {
         WRITE((FIRST)[15] = 100);
         wrong |= (LAST != 100) << 6;
         WRITE(LAST = 200; p[zero + 15] += 1);
         wrong |= (LAST != 201) << 7;
         WRITE(LAST = 300; (FIRST)[zero + 15] += 1);
         wrong |= (LAST != 301) << 8;
      }
      *o = wrong;
   });

/* `declare` makes `v` from the constant `values`. */
static void
check_walks(const char *space, const char *declare, const char *options)
{
   static const char *const last[] = {"v[3][3]", "v[1][1][3]", "v[1].s7", "v[3].b[1]"};
   const int writable = !!strcmp(space, "constant");
   for (size_t i = 0; i < sizeof(layouts) / sizeof(*layouts); i++) {
      char source[4096];
      snprintf(source, sizeof(source),
               "#define SPACE %s\n#define VALUES %s\n#define DECLARE %s\n#define FIRST %s\n"
               "#define LAST %s\n#define WRITABLE %d\n#define WRITE(s) %s\n"
               "#define FILL for (int i = 0; i < 16; i++) ((SPACE int *)v)[i] = i\n"
               "typedef %s;\n%s",
               space, layouts[i].values, declare, layouts[i].first, last[i], writable,
               writable ? "s" : "", layouts[i].type, walks);
      cl_kernel k = kernel_of(build(source, options));
      cl_mem out = zeroed(64 * sizeof(int));
      ARG(k, 0, out);
      launch(k, 1);
      if (read_int(out, 0))
         FAIL("%s %s: %#x", space, layouts[i].type, read_int(out, 0));
   }
}

CASE(walks_in_private_memory)
{
   check_walks("private", "T v = VALUES", "-w");
}

CASE(walks_in_local_memory)
{
   check_walks("local", "local T v; FILL", "-w");
}

CASE(walks_in_constant_memory)
{
   check_walks("constant", "constant T v = VALUES", "-w");
}

CASE(walks_in_global_memory)
{
   check_walks("global", "__typeof__((*(global T *)0)[0]) *v = (global void *)(o + 32); FILL",
               "-w");
}

CASE(walks_through_generic_pointers)
{
   check_walks("generic", "T v = VALUES", "-w -cl-std=CL3.0");
}

CASE(a_subscript_beyond_its_row_with_every_index_constant)
{
   EQ(result_of(kernel_of(build(SOURCE(
      kernel void k(global int *o) {
         int m[3][3] = {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}};
         m[2][-1] = 50;
         for (int i = 0; i < 9; i++)
            *o += m[0][i];
      }), "-w"))), 89);
}

CASE(a_copy_into_the_middle_of_an_array)
{
   EQ(result_of(kernel(SOURCE(
      kernel void k(global int *o) {
         int from[] = {*o + 1, 2, 3};
         struct { int a, b[2], c; } to;
         int row[4];
         to.a = to.b[0] = to.b[1] = to.c = row[0] = row[1] = row[2] = row[3] = 9;
         __builtin_memcpy(&row[1], from, sizeof(from));
         __builtin_memcpy(&to.a, from, sizeof(from));
         *o = 1000 * row[2] + 100 * row[3] + 10 * to.b[1] + to.c;
      }))), 2339);
}

CASE(zeroed_pointers_are_null_and_no_variable_s_address_is)
{
   static const char source[] = SOURCE(
      typedef struct { private int *own; local int *shared; global int *far; int v; } job;
      kernel void k(global int *o, local int *given) {
         int first[2] = {*o, 1};
         local int *none = 0;
         job jobs[3] = {0};
         jobs[*o + 1] = (job){first, given, o};
         *given = 20;
         const job *empty = &jobs[*o], *full = &jobs[*o + 1];
         *o = !empty->own + !empty->shared + !empty->far + (empty->shared == none) +
              ((size_t)empty->own == 0) + (full->own ? 100 * full->own[*o + 1] : 0) +
              (full->shared ? *full->shared : 0) + 1000 * (full->shared == given);
      });
   static const char *const versions[] = {"", "-cl-std=CL3.0"};
   for (int i = 0; i < 2; i++) {
      cl_kernel k = kernel_of(build(source, versions[i]));
      OK(clSetKernelArg(k, 1, sizeof(int), NULL));
      EQ(result_of(k), 1125);
   }
}

CASE(a_loop_may_walk_down_past_the_first_variable)
{
   EQ(result_of(kernel(SOURCE(
      kernel void k(global int *o) {
         int digits[] = {1, 2, 3};
         int left = 5;
         for (int *p = digits + 2 + *o; p >= digits && left--; p--)
            *o = 10 * *o + *p;
      }))), 321);
}

/* The sizes lie on both sides of each length from which a copy becomes a loop. The last
 * is too slow on lavapipe.
 */
ALSO_AS("large", "llvmpipe", "LARGE=1")
CASE(arrays_of_any_size_are_zeroed_and_copied)
{
   static const int sizes[] = {5, 33, 171, 1000};
   for (int i = 0; i < (getenv("LARGE") ? 4 : 3); i++) {
      char options[32];
      sprintf(options, "-DN=%d", sizes[i]);
      EQ(result_of(kernel_of(build(SOURCE(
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
         }), options))), 65325);
   }
}
