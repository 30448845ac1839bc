/* `compile SHAPE COUNT` builds a program that has COUNT of something, and runs each of its kernels
 * once. It prints the microseconds of CPU time that that took. Results are checked.
 */
#include "host.h"

#define USAGE                                                                                      \
   "usage: compile statements|calls|array|branches|cases|atomics|barriers|exchanges|table|"        \
   "zeros|kernels COUNT"
#define HEAD "kernel void k%d(global uint *p) { uint v = p[0];\n"

/* Each shape writes its program, and gives what its last kernel makes of 1. */
typedef cl_uint (*shape)(FILE *text, int count);

static cl_uint
statements(FILE *text, int count)
{
   cl_uint v = 1;
   fprintf(text, HEAD, 0);
   for (int i = 0; i < count; i++) {
      fprintf(text, "v = v * %d + (v >> %d);\n", 2 * i + 3, i % 13 + 1);
      v = v * (2 * i + 3) + (v >> (i % 13 + 1));
   }
   fprintf(text, "p[1] = v; }");
   return v;
}

static cl_uint
calls(FILE *text, int count)
{
   enum { ROUNDS = 50 };
   fprintf(text, "uint f(uint v) {\n");
   for (int i = 0; i < ROUNDS; i++)
      fprintf(text, "v = v * %d + (v >> 7);\n", 2 * i + 3);
   fprintf(text, "return v; }\n" HEAD, 0);

   cl_uint v = 1;
   for (int call = 0; call < count; call++) {
      fprintf(text, "v = f(v + %d);\n", call);
      v += call;
      for (int i = 0; i < ROUNDS; i++)
         v = v * (2 * i + 3) + (v >> 7);
   }
   fprintf(text, "p[1] = v; }");
   return v;
}

static cl_uint
array(FILE *text, int count)
{
   fprintf(text, HEAD "uint a[%d] = {0}; a[v] = 7; p[1] = a[1] + a[v + 1]; }", 0, count + 2);
   return 7;
}

static cl_uint
branches(FILE *text, int count)
{
   fprintf(text, HEAD "for (uint i = 0; i < p[0]; i++) {\n", 0);
   for (int i = count; i > 0; i--)
      fprintf(text, "if (v == %d) { v = v * 3 + %d; %s } else\n", i, i, i % 3 ? "" : "continue;");
   fprintf(text, "break; p[2] = v; } p[1] = v; }");
   return 4;
}

static cl_uint
cases(FILE *text, int count)
{
   fprintf(text, HEAD "v += get_global_id(0); for (uint i = 0; i < p[0]; i++) switch (v) {\n", 0);
   for (int i = 0; i < count; i++)
      fprintf(text, "case %d: v = v * %d + p[(v + %d) %% 3]; break;\n", i, i + 2, 2 * i);
   fprintf(text, "} p[1] = v; }");
   return 4;
}

#define TILE    "local uint tile[64]; uint id = get_local_id(0); v += id;\n"
#define BARRIER "barrier(CLK_LOCAL_MEM_FENCE);\n"

static cl_uint
atomics(FILE *text, int count)
{
   fprintf(text, HEAD TILE "tile[id] = 0;" BARRIER, 0);
   for (int i = 0; i < count; i++)
      fprintf(text, "atomic_add(tile + (v + %d) %% 64, 1);\n", i + 63);
   fprintf(text, BARRIER "p[1] = tile[id]; }");
   return (count + 63) / 64;
}

/* One value's chain of sums crosses them all. */
static cl_uint
barriers(FILE *text, int count)
{
   cl_uint v = 1;
   fprintf(text, HEAD TILE, 0);
   for (int i = 0; i < count; i++) {
      fprintf(text, "v = v * 9 + %d;" BARRIER, i);
      v = v * 9 + i;
   }
   fprintf(text, "p[1] = v; }");
   return v;
}

/* Barriers that are all needed, as in a sorting network that has been written out. */
static cl_uint
exchanges(FILE *text, int count)
{
   cl_uint v = 1;
   fprintf(text, HEAD TILE, 0);
   for (int i = 0; i < count; i++) {
      fprintf(text, "tile[id] = v + %d;" BARRIER "v = v * 9 + tile[id / 2];" BARRIER, i);
      v = v * 9 + v + i;
   }
   fprintf(text, "p[1] = v; }");
   return v;
}

static cl_uint
table(FILE *text, int count)
{
   fprintf(text, "constant uint table[] = {");
   for (int i = 0; i < count; i++)
      fprintf(text, "%d,\n", 3 * i + 2);
   fprintf(text, "};" HEAD "p[1] = table[v]; }", 0);
   return 5;
}

static cl_uint
zeros(FILE *text, int count)
{
   fprintf(text, "constant uchar table[%d] = {1, 2};" HEAD "p[1] = table[v]; }", count, 0);
   return 2;
}

static cl_uint
kernels(FILE *text, int count)
{
   for (int i = 0; i < count; i++)
      fprintf(text, HEAD "p[1] = v + %d; }\n", i, i);
   return count;
}

static const struct {
   const char *name;
   shape write;
} SHAPES[] = {
   {"statements", statements}, {"calls", calls},     {"array", array},
   {"branches", branches},     {"cases", cases},     {"atomics", atomics},
   {"barriers", barriers},     {"table", table},     {"exchanges", exchanges},
   {"zeros", zeros},           {"kernels", kernels},
};

static void
build_and_run(shape write, int count)
{
   char *source;
   size_t size;
   FILE *text = open_memstream(&source, &size);
   const cl_uint expected = write(text, count);
   fclose(text);

   cl_program program = build(source);
   cl_mem values = new_buffer(3 * sizeof(cl_uint), (cl_uint[3]){1});
   const size_t one = 1;
   for (int i = 0; i < (write == kernels ? count : 1); i++) {
      char name[16];
      snprintf(name, sizeof(name), "k%d", i);
      cl_kernel kernel = CREATE(clCreateKernel, program, name);
      ARG(kernel, 0, values);
      OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, NO_EVENTS));
   }

   cl_uint got[2];
   OK(clEnqueueReadBuffer(queue, values, CL_TRUE, 0, sizeof(got), got, NO_EVENTS));
   if (got[1] != expected)
      FAIL("got %u, not %u", got[1], expected);
}

int
main(int argc, char **argv)
{
   for (size_t i = 0; argc == 3 && i < ARRAY_SIZE(SHAPES); i++) {
      if (strcmp(argv[1], SHAPES[i].name))
         continue;
      open_device();
      /* What any first program pays is left out. */
      build_and_run(statements, 0);
      const clock_t start = clock();
      build_and_run(SHAPES[i].write, atoi(argv[2]));
      printf("%g\n", (clock() - start) * 1e6 / CLOCKS_PER_SEC);
      return 0;
   }
   FAIL(USAGE);
}
