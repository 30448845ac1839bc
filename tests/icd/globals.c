/* Program-scope variables. */
#include "harness.h"

static const char counter[] = SOURCE(
   global int count = 40;
   kernel void k(global int *o) { static int calls; *o = ++count + 1000 * ++calls; }
   kernel void other(global int *o) { *o = count *= 2; });

CASE(kernels_of_one_program_share_them)
{
   cl_program program = build(counter, "-cl-std=CL3.0");
   cl_kernel k = CREATE(clCreateKernel, program, "k");
   cl_kernel other = CREATE(clCreateKernel, program, "other");
   EQ(result_of(k), 1041);
   EQ(result_of(other), 82);
   EQ(result_of(k), 2083);
   EQ(INFO(size_t, clGetProgramBuildInfo, program, devices[0],
           CL_PROGRAM_BUILD_GLOBAL_VARIABLE_TOTAL_SIZE), 8);
   EQ(result_of(kernel_3_0(counter)), 1041);
}

CASE(initialisers_hold_pointers)
{
   cl_kernel k = kernel_3_0(SOURCE(
      int numbers[4] = {1, 2, 3, 4};
      struct node { global struct node *next; global int *value; };
      struct node last = {0, numbers + 3}, head = {&last, &numbers[1]};
      global int *global *indirect = &head.value;
      constant char *text = "abc";
      kernel void k(global int *o) {
         int sum = 0;
         for (global struct node *n = &head; n; n = n->next)
            sum += (*n->value)++;
         *o = sum + 100 * **indirect + 1000 * (text++[0] - 'a');
      }));
   EQ(result_of(k), 306);
   EQ(result_of(k), 1408);
}

CASE(linked_programs_share_them)
{
   const char *sources[] = {
      "int shared = 5; static int own = 60; int get(void) { return shared + own; }",
      "extern int shared; static int own = 700; int get(void);"
      "kernel void k(global int *o) { shared++; *o = get() + own; }",
   };
   cl_program objects[2];
   for (int i = 0; i < 2; i++) {
      objects[i] = CREATE(clCreateProgramWithSource, context, 1, &sources[i], NULL);
      OK(clCompileProgram(objects[i], 0, NULL, "-cl-std=CL3.0", 0, NULL, NULL, NULL, NULL));
   }
   EQ(result_of(kernel_of(CREATE(clLinkProgram, context, 0, NULL, "", 2, objects, NULL, NULL))),
      766);
}

CASE(too_many_bytes_are_refused)
{
   const char *source = "char huge[3000000000]; kernel void k(global int *o) { *o = huge[*o]; }";
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   EQ(clBuildProgram(program, 0, NULL, "-cl-std=CL3.0", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
   HAS(reason, "with huge, the program's variables take 3000000000 bytes");
}
