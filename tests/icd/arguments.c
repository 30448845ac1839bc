/* Kernel objects and their arguments. */
#include "harness.h"

static cl_mem
image(cl_mem_flags flags, cl_mem_object_type type)
{
   const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
   const cl_image_desc desc = {
      .image_type = type, .image_width = 2, .image_height = 2, .image_depth = 2};
   return CREATE(clCreateImage, context, flags, &format, &desc, NULL);
}

CASE(three_vectors_take_the_space_of_four)
{
   cl_kernel k = kernel("kernel void k(global int *o, char3 a, int b, long3 c) { "
                        "*o = a.z + b + c.x + (c.z >> 32); }");
   const cl_long3 c = {{100, 0, 1000ll << 32}};
   EQ(clSetKernelArg(k, 3, 24, &c), CL_INVALID_ARG_SIZE);
   HAS(reason, "clSetKernelArg: argument 3 (long3 c) of kernel k takes 32 bytes, got 24");
   ARG(k, 1, ((cl_char3){{0, 0, 1}}));
   ARG(k, 2, 10);
   ARG(k, 3, c);
   EQ(result_of(k), 1111);
}

CASE(each_mistake_has_its_code)
{
   cl_kernel k = kernel("kernel void k(global int *p, int n, local int *l, "
                        "read_only image2d_t r, write_only image2d_t w, sampler_t s) {}");
   cl_mem buffer = zeroed(4);
   cl_mem none = NULL;
   cl_mem volume = image(0, CL_MEM_OBJECT_IMAGE3D);
   cl_mem readable = image(CL_MEM_READ_ONLY, CL_MEM_OBJECT_IMAGE2D);
   cl_mem writable = image(CL_MEM_WRITE_ONLY, CL_MEM_OBJECT_IMAGE2D);
   const size_t handle = sizeof(cl_mem);
   const struct {
      cl_uint index;
      size_t size;
      const void *value;
      cl_int code;
   } rows[] = {
      {6, 4, &k, CL_INVALID_ARG_INDEX},
      {0, 4, &buffer, CL_INVALID_ARG_SIZE},
      {0, handle, &queue, CL_INVALID_MEM_OBJECT},
      {0, handle, &readable, CL_INVALID_MEM_OBJECT},
      {1, 4, NULL, CL_INVALID_ARG_VALUE},
      {1, 8, &k, CL_INVALID_ARG_SIZE},
      {2, 4, &k, CL_INVALID_ARG_VALUE},
      {3, handle, &none, CL_INVALID_MEM_OBJECT},
      {3, handle, &buffer, CL_INVALID_MEM_OBJECT},
      {3, handle, &volume, CL_INVALID_MEM_OBJECT},
      {3, handle, &writable, CL_INVALID_ARG_VALUE},
      {4, handle, &readable, CL_INVALID_ARG_VALUE},
      {5, handle, &buffer, CL_INVALID_SAMPLER},
   };
   for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++)
      EQ(clSetKernelArg(k, rows[i].index, rows[i].size, rows[i].value), rows[i].code);
}

CASE(a_dropped_argument_keeps_its_index_and_must_be_set)
{
   cl_kernel k = kernel("kernel void k(global int *o, long unused, char c) { *o = c; }");
   ARG(k, 0, zeroed(4));
   ARG(k, 2, (cl_char)-7);
   EQ(clEnqueueTask(queue, k, NO_EVENTS), CL_INVALID_KERNEL_ARGS);
   HAS(reason, "argument 1 (long unused) of kernel k is not set");
   ARG(k, 1, (cl_long)0);
   EQ(result_of(k), -7);
}

CASE(a_null_buffer_can_be_given_both_ways)
{
   cl_kernel k = kernel("kernel void k(global int *o, global int *g, constant int *c) { "
                        "*o = (g ? *g : -1) + (c ? *c : -10); }");
   OK(clSetKernelArg(k, 1, sizeof(cl_mem), NULL));
   ARG(k, 2, (cl_mem)NULL);
   EQ(result_of(k), -11);
}

CASE(held_launches_see_their_own_values)
{
   cl_kernel k = kernel("kernel void k(global int *o, int i, local int *l) { l[99] = i + 1; "
                        "barrier(CLK_LOCAL_MEM_FENCE); o[i] = l[99]; }");
   cl_mem out = zeroed(12);
   cl_event gate = CREATE(clCreateUserEvent, context);
   ARG(k, 0, out);
   OK(clSetKernelArg(k, 2, 400, NULL));
   for (int i = 0; i < 3; i++) {
      ARG(k, 1, i);
      OK(clEnqueueTask(queue, k, 1, &gate, NULL));
   }
   OK(clReleaseKernel(k));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   for (int i = 0; i < 3; i++)
      EQ(read_int(out, i), i + 1);
}

CASE(a_clone_starts_with_the_same_values_and_then_has_its_own)
{
   cl_kernel k = kernel("kernel void k(global int *o, int a, int b) { *o = a + b; }");
   ARG(k, 1, 1);
   ARG(k, 2, 20);
   cl_kernel clone = CREATE(clCloneKernel, k);
   ARG(k, 1, 2);
   ARG(clone, 2, 30);
   EQ(result_of(k), 22);
   EQ(result_of(clone), 31);
}

static void CL_CALLBACK
count_destruction(cl_mem, void *count)
{
   ++*(int *)count;
}

CASE(a_kernel_keeps_no_buffer_alive)
{
   cl_kernel k = kernel("kernel void k(global int *o) { *o = 1; }");
   cl_mem buffer = zeroed(4);
   int destroyed = 0;
   OK(clSetMemObjectDestructorCallback(buffer, count_destruction, &destroyed));
   ARG(k, 0, buffer);
   launch(k, 1);
   OK(clFinish(queue));
   OK(clReleaseMemObject(buffer));
   EQ(destroyed, 1);
   EQ(clEnqueueTask(queue, k, NO_EVENTS), CL_INVALID_KERNEL_ARGS);
}

CASE(queries_describe_the_kernel)
{
   cl_kernel k = kernel("__attribute__((reqd_work_group_size(2, 3, "
                        "4))) kernel void k(global const volatile float *restrict p, "
                        "local int4 *l, global int *o) {"
                        "   volatile local int own[5]; own[get_local_id(0)] = *p; "
                        "barrier(CLK_LOCAL_MEM_FENCE); *o = own[4] + l->x; }");
   char text[64];
   OK(clGetKernelArgInfo(k, 1, CL_KERNEL_ARG_TYPE_NAME, sizeof(text), text, NULL));
   HAS(text, "int4*");
   OK(clGetKernelInfo(k, CL_KERNEL_ATTRIBUTES, sizeof(text), text, NULL));
   HAS(text, "reqd_work_group_size(2,3,4)");
   EQ(INFO(cl_ulong, clGetKernelArgInfo, k, 0, CL_KERNEL_ARG_TYPE_QUALIFIER),
      CL_KERNEL_ARG_TYPE_CONST | CL_KERNEL_ARG_TYPE_VOLATILE | CL_KERNEL_ARG_TYPE_RESTRICT);
   EQ(INFO(size_t, clGetKernelWorkGroupInfo, k, NULL, CL_KERNEL_WORK_GROUP_SIZE), 24);
   EQ(INFO(cl_ulong, clGetKernelWorkGroupInfo, k, NULL, CL_KERNEL_LOCAL_MEM_SIZE), 20);
   OK(clSetKernelArg(k, 1, 160, NULL));
   EQ(INFO(cl_ulong, clGetKernelWorkGroupInfo, k, NULL, CL_KERNEL_LOCAL_MEM_SIZE), 32 + 160);
}

static long
resident_pages(void)
{
   long pages = 0;
   FILE *file = fopen("/proc/self/statm", "r");
   CHECK(file && fscanf(file, "%*d %ld", &pages) == 1);
   fclose(file);
   return pages;
}

CASE(memory_levels_off_while_buffers_and_local_sizes_change)
{
   cl_kernel k = kernel("kernel void k(global int *o, local int *l) { *l = 1; "
                        "barrier(CLK_LOCAL_MEM_FENCE); *o = *l; }");
   long warm = 0;
   for (int round = 0; round < 40000; round++) {
      cl_mem buffer = CREATE(clCreateBuffer, context, 0, 4096, NULL);
      ARG(k, 0, buffer);
      OK(clSetKernelArg(k, 1, 4 + round % 4000 * 4, NULL));
      launch(k, 1);
      OK(clReleaseMemObject(buffer));
      if (round % 100 == 99)
         OK(clFinish(queue));
      if (round == 10000)
         warm = resident_pages();
   }
   CHECK((resident_pages() - warm) * sysconf(_SC_PAGESIZE) < 16 << 20);
}
