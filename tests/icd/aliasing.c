/* Random reads, writes and copies of objects that have several names, against a model on the host. */
#define _GNU_SOURCE
#include "harness.h"

#define NUM_OBJECTS         9
#define NAMES_PER_KERNEL    4
#define KERNELS_PER_PROGRAM 20

/* `one` is 1, which the compiler cannot know. */
static const char declarations[] =
   "uint one = o[0], sum = 0; Pair a = {0, 1}, b = {2, 3}, c[2] = {{4, 5}, {6, 7}};\n"
   "local Pair l, m[2]; l = (Pair){8, 9}; m[0] = (Pair){10, 11}; m[1] = (Pair){12, 13};\n"
   "global Pair *g = (global Pair *)o + 1; g[0] = (Pair){14, 15}; g[1] = (Pair){16, 17};\n"
   "Pair *to_a = (Pair *[]){&b, &a}[one], *to_b = one ? &b : &a, *to_c = one ? &c[1] : &b;\n"
   "local Pair *to_l = one ? &l : m;\n";

static const struct name {
   const char *text;
   unsigned object;
} names[] = {
   {"a", 0},    {"(*to_a)", 0}, {"b", 1},       {"(*to_b)", 1}, {"c[0]", 2},    {"c[one - 1]", 2},
   {"c[1]", 3}, {"c[one]", 3},  {"(*to_c)", 3}, {"l", 4},       {"(*to_l)", 4}, {"m[0]", 5},
   {"m[1]", 6}, {"m[one]", 6},  {"g[0]", 7},    {"g[1]", 8},    {"g[one]", 8},
};

static const struct wrapper {
   const char *text;
   unsigned times;
} wrappers[] = {
   {"{", 1},
   {"{", 1},
   {"{", 1},
   {"if (one) {", 1},
   {"if (!one) {", 0},
   {"for (uint i = 0; i <= one; i++) {", 2},
   {"for (uint i = 0; i < one; i++) { barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);", 1},
};

/* Returns the sum that the kernel must compute. */
static cl_uint
write_kernel(FILE *source, unsigned number)
{
   cl_uint fields[NUM_OBJECTS][2], sum = 0;
   for (unsigned i = 0; i < 2 * NUM_OBJECTS; i++)
      fields[i / 2][i % 2] = i;

   /* Few names leave the other objects in registers. Neighbors often name the same object. */
   const unsigned num_names = sizeof(names) / sizeof(*names);
   struct name used[NAMES_PER_KERNEL];
   for (unsigned i = 0; i < NAMES_PER_KERNEL; i += 2) {
      const unsigned first = pick(num_names - 1);
      used[i] = names[first];
      used[i + 1] = names[first + 1];
   }

   fprintf(source, "kernel void k%u(global uint *o) {\n%s", number, declarations);
   for (unsigned step = 0; step < 24; step++) {
      const struct wrapper where = wrappers[pick(sizeof(wrappers) / sizeof(*wrappers))];
      const struct name x = used[pick(NAMES_PER_KERNEL)], y = used[pick(NAMES_PER_KERNEL)];
      const unsigned field = pick(2);
      const enum { WRITE, COPY, READ } action = pick(READ + 2);
      if (action == WRITE)
         fprintf(source, "%s %s.%c = sum + %u; }\n", where.text, x.text, "xy"[field], 100 + step);
      else if (action == COPY)
         fprintf(source, "%s %s = %s; }\n", where.text, x.text, y.text);
      else
         fprintf(source, "%s sum = sum * 31 + %s.%c; }\n", where.text, x.text, "xy"[field]);

      for (unsigned i = 0; i < where.times; i++) {
         if (action == WRITE)
            fields[x.object][field] = sum + 100 + step;
         else if (action == COPY)
            memmove(fields[x.object], fields[y.object], sizeof(*fields));
         else
            sum = sum * 31 + fields[x.object][field];
      }
   }
   fputs("o[1] = sum; }\n", source);
   return sum;
}

static void
check_random_program(unsigned number)
{
   char *text;
   size_t size;
   cl_uint expected[KERNELS_PER_PROGRAM];
   FILE *source = open_memstream(&text, &size);
   fputs("typedef struct { uint x, y; } Pair;\n", source);
   for (unsigned i = 0; i < KERNELS_PER_PROGRAM; i++)
      expected[i] = write_kernel(source, i);
   CHECK(!fclose(source));

   cl_program program = build(text, "-w");
   for (unsigned i = 0; i < KERNELS_PER_PROGRAM; i++) {
      char name[8];
      sprintf(name, "k%u", i);
      cl_uint words[6] = {1};
      cl_kernel k = CREATE(clCreateKernel, program, name);
      cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(words), words);
      ARG(k, 0, buffer);
      launch(k, 1);
      OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof(words), words, NO_EVENTS));
      if (words[1] != expected[i])
         WRONG_VALUE("%s of program %u is wrong:\n%s", name, number, text);
      OK(clReleaseMemObject(buffer));
      OK(clReleaseKernel(k));
   }
   OK(clReleaseProgram(program));
   free(text);
}

CASE(a_write_is_seen_through_every_name_and_in_no_copy)
{
   const unsigned num_programs = getenv("TREFOIL_TEST_FULL") ? 10 : 2;
   for (unsigned i = 0; i < num_programs; i++)
      check_random_program(i);
}
