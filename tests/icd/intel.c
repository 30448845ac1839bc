/* What RUSTICL_FEATURES=intel adds. */
#include "harness.h"

__attribute__((constructor)) static void
enable(void)
{
   setenv("RUSTICL_FEATURES", "intel", 1);
}

static size_t
width(void)
{
   CHECK(has_extension("cl_intel_subgroups") && has_extension("cl_intel_required_subgroup_size"));
   return INFO(size_t, clGetDeviceInfo, devices[0], CL_DEVICE_SUB_GROUP_SIZES_INTEL);
}

CASE(shuffles_reach_across_two_values)
{
   static const char source[] = "#pragma OPENCL EXTENSION cl_intel_subgroups : enable\n" SOURCE(
      kernel void k(global int *o) {
         const int lane = get_sub_group_local_id(), n = get_max_sub_group_size();
         const int3 triple = (int3)(lane, 2 * lane, 3 * lane);
         bool good = all(intel_sub_group_shuffle(triple, 2) == (int3)(2, 4, 6));
         good &= intel_sub_group_shuffle_xor((long)lane << 40, 1) == (long)(lane ^ 1) << 40;
         const float16 wide = lane;
         good &= all(intel_sub_group_shuffle_down(wide, wide + n, 3) == lane + 3);
         good &= intel_sub_group_shuffle_up(lane - n, lane, lane % 4) == lane - lane % 4;
         good &= sub_group_reduce_add(1) == n;
         sub_group_barrier(CLK_GLOBAL_MEM_FENCE);
         atomic_add(o, good);
      });
   EQ(result_of_groups(kernel_of(build(source, "-Werror")), 4 * width(), 2 * width()), 4 * width());
   EQ(result_of_groups(kernel_3_0(source), width(), width()), width());
}

CASE(a_block_has_each_work_item_s_components_a_sub_group_apart)
{
   cl_kernel k = kernel(SOURCE(kernel void k(global uint *p) {
      const uint n = get_max_sub_group_size();
      const uint lane = get_sub_group_local_id();
      intel_sub_group_block_write8(p, lane + n * (uint8)(0, 1, 2, 3, 4, 5, 6, 7));
      intel_sub_group_block_write4(p + 8 * n, intel_sub_group_block_read4(p + 4 * n) + 4 * n);
   }));
   cl_mem block = zeroed(12 * width() * sizeof(int));
   ARG(k, 0, block);
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(width()), SIZES(width()), NO_EVENTS));
   for (size_t i = 0; i < 12 * width(); i++)
      EQ(read_int(block, i), i);
}

CASE(a_kernel_may_require_only_the_device_s_size)
{
   const char *source = SOURCE(
      __attribute__((intel_reqd_sub_group_size(N)))
      kernel void k(global int *o) { *o = get_max_sub_group_size(); }
      kernel void other(void) {});
   char options[32];
   snprintf(options, sizeof(options), "-DN=%zu", width());
   cl_program program = build(source, options);
   cl_kernel other = CREATE(clCreateKernel, program, "other");
   cl_kernel k = kernel_of(program);
   EQ(INFO(size_t, clGetKernelSubGroupInfo, k, devices[0], CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL,
           0, NULL), width());
   EQ(INFO(size_t, clGetKernelSubGroupInfo, other, devices[0],
           CL_KERNEL_COMPILE_SUB_GROUP_SIZE_INTEL, 0, NULL), 0);
   EQ(result_of_groups(k, width(), width()), width());

   program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   EQ(clBuildProgram(program, 0, NULL, "-DN=2", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
   HAS(reason, "kernel k requires sub-groups of 2");
}
