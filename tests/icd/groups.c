/* Work-groups that are not full, and collective functions. */
#include "harness.h"

/* Counts the work-items whose work-item functions agree with each other and with the launch. */
static const char consistent[] = SOURCE(
   kernel void k(global int *o, int4 global_size, int4 local_size) {
      const int globals[] = {global_size.x, global_size.y, global_size.z};
      const int locals[] = {local_size.x, local_size.y, local_size.z};
      bool good = true;
      for (int d = 0; d < 3; d++) {
         const int first = get_group_id(d) * locals[d];
         good &= get_global_size(d) == globals[d] && get_enqueued_local_size(d) == locals[d] &&
                 get_num_groups(d) == (globals[d] + locals[d] - 1) / locals[d] &&
                 get_local_size(d) == min(locals[d], globals[d] - first) &&
                 get_global_id(d) == get_global_offset(d) + first + get_local_id(d);
      }
      if (good && atomic_inc(&o[1 + get_global_linear_id()]) == 0)
         atomic_inc(o);
   });

CASE(the_last_groups_along_each_axis_may_be_smaller)
{
   cl_kernel k = kernel_3_0(consistent);
   static const cl_int4 globals[] = {{{19, 7, 5}}, {{16, 7, 4}}, {{3, 3, 2}}, {{16, 6, 4}}};
   for (int i = 0; i < 4; i++) {
      const int *size = globals[i].s;
      const int items = size[0] * size[1] * size[2];
      cl_mem out = zeroed((items + 1) * sizeof(int));
      ARG(k, 0, out);
      ARG(k, 1, globals[i]);
      ARG(k, 2, ((cl_int4){{8, 3, 2}}));
      OK(clEnqueueNDRangeKernel(queue, k, 3, SIZES(5, 6, 7), SIZES(size[0], size[1], size[2]),
                                SIZES(8, 3, 2), NO_EVENTS));
      EQ(read_int(out, 0), items);
   }
}

CASE(a_required_size_is_that_of_the_full_groups)
{
   EQ(result_of_groups(kernel_3_0(SOURCE(
      __attribute__((reqd_work_group_size(32, 1, 1)))
      kernel void k(global int *o) {
         if (get_local_id(0) == 0)
            atomic_add(o, 1000 + get_local_size(0));
      })), 70, 32), 3070);
}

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

/* Such a range runs as a large part with full groups and a tail, unless the kernel could tell. */
CASE(a_prime_range_runs_each_item_once_and_seems_whole)
{
   enum { ITEMS = 100003, OFFSET = 5 };
   static const char *const sources[] = {
      "kernel void k(global int *o) { o[get_global_id(0)] += 100003; }",
      "kernel void k(global int *o) { o[get_global_id(0)] += get_global_size(0); }",
      "kernel void k(global int *o) { o[get_global_id(0)] += 99998 + get_global_offset(0); }",
      "kernel void k(global int *o) { o[get_global_id(0)] += get_num_groups(0); }",
   };
   static int results[OFFSET + ITEMS + 1];
   for (int i = 0; i < 4; i++) {
      cl_kernel k = kernel(sources[i]);
      cl_mem out = zeroed(sizeof(results));
      ARG(k, 0, out);
      OK(clEnqueueNDRangeKernel(queue, k, 1, SIZES(OFFSET), SIZES(ITEMS), NULL, NO_EVENTS));
      OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(results), results, NO_EVENTS));
      for (int id = 0; id <= OFFSET + ITEMS; id++)
         EQ(results[id], id >= OFFSET && id < OFFSET + ITEMS ? ITEMS : 0);
   }
}

CASE(the_last_sub_group_may_be_smaller)
{
   EQ(result_of_groups(kernel_3_0(SOURCE(
      kernel void k(global int *o) {
         const uint most = get_max_sub_group_size();
         if (sub_group_reduce_add(1) == get_sub_group_size() &&
             get_enqueued_num_sub_groups() == (64 + most - 1) / most)
            atomic_inc(o);
      })), 64 + 3, 64), 64 + 3);
}

CASE(collectives_span_the_whole_group)
{
   /* Each is checked by every work-item, `i` of `n`. */
   static const char *const rows[] = {
      "work_group_reduce_add(i) == n * (n - 1) / 2",
      "work_group_scan_inclusive_add((long)i << 32) == (long)(i * (i + 1) / 2) << 32",
      "work_group_scan_exclusive_add(0.5f) == 0.5f * i",
      "(work_group_reduce_min(5 - i) == 6 - n) &"
      "(work_group_reduce_max((uint)(i - 1)) == UINT_MAX)",
      "work_group_scan_exclusive_max(-i) == (i ? 0 : INT_MIN)",
      "work_group_scan_exclusive_min((float)-i) == (i ? 1 - i : INFINITY)",
      "work_group_broadcast(3 * i, n - 1) == 3 * (n - 1)",
      "!!work_group_any(i == n - 1) & !work_group_all(i) &"
      "!!work_group_all(i + 1) & !work_group_any(0)",
   };
   for (size_t row = 0; row < sizeof(rows) / sizeof(*rows); row++) {
      char source[512];
      snprintf(source, sizeof(source),
               "kernel void k(global int *o) { int i = get_local_id(0), n = get_local_size(0);"
               "for (int round = 0; round < 2; round++) if (%s) atomic_inc(o); }", rows[row]);
      if (result_of_groups(kernel_3_0(source), 2 * 200 + 34, 200) != 2 * (2 * 200 + 34))
         FAIL("%s", rows[row]);
   }
}

CASE(collectives_count_items_along_x_first)
{
   cl_kernel k = kernel_3_0(SOURCE(
      kernel void k(global int *o) {
         const int id = get_local_linear_id();
         if ((work_group_scan_exclusive_add(1) == id) &
             (work_group_broadcast(id, 1, 2, 3) == 1 + 5 * (2 + 3 * 3)))
            atomic_inc(o);
      }));
   cl_mem out = zeroed(sizeof(int));
   ARG(k, 0, out);
   OK(clEnqueueNDRangeKernel(queue, k, 3, NULL, SIZES(10, 3, 4), SIZES(5, 3, 4), NO_EVENTS));
   EQ(read_int(out, 0), 120);
}

/* Lane n leaves the loop after iteration n, so iteration i has all but i of the lanes. */
CASE(a_large_launch_has_the_same_lanes_in_each_iteration)
{
   cl_kernel k = kernel_3_0(SOURCE(
      kernel void k(global int *o) {
         const uint lane = get_sub_group_local_id();
         uint sum = 0;
         for (uint i = 0, end = lane + 1; i < end; i++)
            sum += sub_group_non_uniform_reduce_add(1u);
         if (sum == (lane + 1) * get_sub_group_size() - lane * (lane + 1) / 2)
            atomic_inc(o);
      }));
   EQ(result_of_groups(k, 64, 64), 64);
   EQ(result_of_groups(k, 4096, 64), 4096);
}
