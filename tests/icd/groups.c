/* Work-groups that are not full. */
#include "harness.h"

static const char largest_group[] =
   "kernel void k(global int *o) { atomic_max(o, get_local_size(0)); }";

static int
group_for_a_prime(cl_kernel k)
{
   cl_mem out = zeroed(sizeof(int));
   ARG(k, 0, out);
   launch(k, 100003);
   return read_int(out, 0);
}

static cl_kernel
through_a_binary(cl_program program)
{
   size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
   const unsigned char *binary = malloc(size);
   OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL));
   program = CREATE(clCreateProgramWithBinary, context, 1, devices, &size, &binary, NULL);
   OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
   return kernel_of(program);
}

CASE(build_options_decide_and_binaries_remember)
{
   CHECK(group_for_a_prime(through_a_binary(build(largest_group, "-cl-std=CL3.0"))) >= 64);
   static const char *const uniform[] = {"", "-cl-std=CL3.0 -cl-uniform-work-group-size"};
   for (int i = 0; i < 2; i++) {
      cl_kernel k = through_a_binary(build(largest_group, uniform[i]));
      EQ(group_for_a_prime(k), 1);
      EQ(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(10), SIZES(4), NO_EVENTS),
         CL_INVALID_WORK_GROUP_SIZE);
      HAS(reason, "a local size of 4 does not divide 10");
   }
}
