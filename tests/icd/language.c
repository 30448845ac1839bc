/* Parts of OpenCL C that the state tracker helps to implement, and one use of each extension. */
#include "harness.h"

CASE(printf_formats_vectors_and_strings)
{
   cl_kernel k = kernel("kernel void k() { printf(\"%v3hd %s %5.2f %#x\\n\", (short3)(1, -2, 3), "
                        "\"text\", 1.5f, 255); }");
   FILE *capture = tmpfile();
   char text[128] = "";
   CHECK(capture && dup2(fileno(capture), STDOUT_FILENO) >= 0);
   launch(k, 2);
   launch(k, 1);
   OK(clFinish(queue));
   CHECK(pread(fileno(capture), text, sizeof(text) - 1, 0) > 0);
   CHECK(!strcmp(text, "1,-2,3 text  1.50 0xff\n1,-2,3 text  1.50 0xff\n1,-2,3 text  1.50 0xff\n"));
}

CASE(a_vector_of_three_that_is_given_a_constant_stays_in_registers)
{
   cl_kernel k = kernel("void shade(int3 *color) { *color = (int3)(1, 2, 3); }"
                        "kernel void k(global int *o) {"
                        "   int3 color = 5;"
                        "   if (!*o) shade(&color);"
                        "   *o = color.x + 10 * color.z; }");
   EQ(result_of(k), 31);
   cl_ulong bytes;
   OK(clGetKernelWorkGroupInfo(k, devices[0], CL_KERNEL_PRIVATE_MEM_SIZE, sizeof(bytes), &bytes,
                               NULL));
   EQ(bytes, 0);
}

CASE(the_suggested_local_size_is_the_one_that_runs)
{
   clGetKernelSuggestedLocalWorkSizeKHR_fn suggest =
      clGetExtensionFunctionAddressForPlatform(platform, "clGetKernelSuggestedLocalWorkSizeKHR");
   cl_kernel k = kernel("kernel void k(global int *o) { *o = get_local_size(0); }");
   cl_mem out = zeroed(4);
   size_t local;
   ARG(k, 0, out);
   OK(suggest(queue, k, 1, NULL, SIZES(96 * 1001), &local));
   launch(k, 96 * 1001);
   CHECK(local > 1);
   EQ(read_int(out, 0), local);
}

CASE(sub_groups)
{
   /* Each expression is checked by every work-item, with `n` of them to a sub-group. */
   static const struct {
      const char *extension;
      const char *expression;
   } rows[] = {
      {"cl_khr_subgroup_extended_types",
       "sub_group_reduce_add((short)1) == n && sub_group_broadcast(id, 1) == 1"},
      {"cl_khr_subgroup_non_uniform_vote",
       "sub_group_elect() == (id == 0) && !sub_group_non_uniform_all_equal(id)"},
      {"cl_khr_subgroup_ballot", "sub_group_ballot(id < 2).x == 3"},
      {"cl_khr_subgroup_non_uniform_arithmetic",
       "sub_group_non_uniform_scan_exclusive_add(2) == 2 * id"},
      {"cl_khr_subgroup_clustered_reduce", "sub_group_clustered_reduce_max(id, 2) == (id | 1)"},
      {"cl_khr_subgroup_shuffle", "sub_group_shuffle_xor(id, 1) == (id ^ 1)"},
      {"cl_khr_subgroup_shuffle_relative", "(sub_group_shuffle_up(id, 1) == id - 1) | (id == 0)"},
      {"cl_khr_subgroup_rotate", "sub_group_rotate(id, 1) == (id + 1) % n"},
   };
   const size_t items = 128;
   for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
      CHECK(has_extension(rows[i].extension));
      char source[512];
      snprintf(source, sizeof(source),
               "kernel void k(global int *o) { uint id = get_sub_group_local_id(), n = "
               "get_sub_group_size();"
               "if (%s) atomic_inc(o); o[1] = get_num_sub_groups(); }",
               rows[i].expression);
      cl_kernel k = kernel_of(build(source, "-cl-std=CL3.0"));
      cl_mem out = zeroed(8);
      ARG(k, 0, out);
      OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, &items, &items, NO_EVENTS));
      if (read_int(out, 0) != (int)items)
         FAIL("%s", rows[i].extension);
      EQ(read_int(out, 1), INFO(size_t, clGetKernelSubGroupInfo, k, NULL,
                                CL_KERNEL_SUB_GROUP_COUNT_FOR_NDRANGE, sizeof(items), &items));
   }
}

CASE(no_local_size_is_suggested_before_the_arguments_are_set)
{
   size_t local_size;
   EQ(FUNCTION(clGetKernelSuggestedLocalWorkSizeKHR)(queue, kernel("kernel void k(int n) {}"), 1,
                                                     NULL, SIZES(64), &local_size),
      CL_INVALID_KERNEL_ARGS);
}

CASE(exact_division_is_promised_only_by_a_device_that_has_it)
{
   const char *source = "kernel void k() {}";
   const cl_bitfield floats =
      INFO(cl_bitfield, clGetDeviceInfo, devices[0], CL_DEVICE_SINGLE_FP_CONFIG);
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   EQ(clBuildProgram(program, 0, NULL, "-cl-fp32-correctly-rounded-divide-sqrt", NULL, NULL),
      floats & CL_FP_CORRECTLY_ROUNDED_DIVIDE_SQRT ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE);
}
