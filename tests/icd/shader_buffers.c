/* Global pointers as slots and offsets, on drivers that have no others and on one that has. */
#include "harness.h"

RUN_ON("softpipe", "virgl")
RUN_AS("forced", "llvmpipe", "TREFOIL_LOWER=all")

static cl_mem
counting(size_t count)
{
   int *values = malloc(count * sizeof(int));
   for (size_t i = 0; i < count; i++)
      values[i] = i;
   return CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, count * sizeof(int), values);
}

CASE(aliases_sub_buffers_and_null_compare_as_addresses)
{
   cl_kernel k = kernel(SOURCE(
      kernel void k(global int *o, global int *a, global int *same, global int *part,
                    global int *other, global int *none) {
         a[64] = 7;
         *o = (a == same) + 10 * (part - a == 64) + 100 * (a != other) + 1000 * !none +
              10000 * *part + 100000 * (same < part);
      }));
   cl_mem whole = counting(128);
   const cl_buffer_region half = {256, 256};
   ARG(k, 1, whole);
   ARG(k, 2, whole);
   ARG(k, 3, CREATE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION, &half));
   ARG(k, 4, counting(128));
   ARG(k, 5, (cl_mem)NULL);
   EQ(result_of(k), 171111);
}

CASE(each_work_item_may_choose_another_buffer)
{
   cl_kernel k = kernel(SOURCE(
      kernel void k(global int *a, global int *b, global int *c, global int *none) {
         global int *all[] = {a, b, c, none};
         size_t i = get_global_id(0);
         global int *p = all[i % 4];
         if (p) {
            p[i] += 100;
            atomic_inc(p + 31);
         }
      }));
   cl_mem first = counting(32), second = counting(32);
   ARG(k, 0, first);
   ARG(k, 1, second);
   ARG(k, 2, first);
   ARG(k, 3, (cl_mem)NULL);
   launch(k, 16);
   for (int i = 0; i < 16; i++) {
      EQ(read_int(first, i), i % 2 ? i : i + 100);
      EQ(read_int(second, i), i % 4 == 1 ? i + 100 : i);
   }
   EQ(read_int(first, 31), 31 + 8);
   EQ(read_int(second, 31), 31 + 4);
}

CASE(a_pointer_may_go_through_an_integer_or_a_difference)
{
   cl_kernel k = kernel(SOURCE(
      kernel void k(global int *o, global int *a, global int *b) {
         size_t gap = (size_t)b - (size_t)a;
         global int *aligned = (global int *)(((size_t)(a + 5) + 15) & ~(size_t)15);
         *o = *(global int *)((global char *)(a + 3) + gap) * 100 + *aligned + (a - 1)[a[2]];
      }));
   cl_mem b = zeroed(64);
   OK(clEnqueueFillBuffer(queue, b, &(int){4}, sizeof(int), 0, 64, NO_EVENTS));
   ARG(k, 1, counting(16));
   ARG(k, 2, b);
   EQ(result_of(k), 409);
}

CASE(constant_data_and_tables_of_pointers)
{
   cl_kernel k = kernel(SOURCE(
      constant int low[] = {1, 2}; constant int high[] = {30, 40};
      constant int *constant rows[] = {low, high};
      kernel void k(global int *o, constant int *n) {
         constant int *either = n[1] ? high : n;
         *o = rows[n[1]][n[0]] + rows[n[0]][n[1]] + 100 * either[1];
      }));
   ARG(k, 1, counting(2));
   EQ(result_of(k), 4032);
}

CASE(narrow_stores_leave_their_neighbours_alone)
{
   enum { BYTES = 255 };
   cl_kernel k = kernel(SOURCE(kernel void k(global uchar *bytes) {
      local uchar shared[255];
      size_t i = get_global_id(0);
      shared[i] = i;
      barrier(CLK_LOCAL_MEM_FENCE);
      if (i % 3)
         bytes[i] = shared[254 - i];
   }));
   cl_uchar bytes[BYTES];
   memset(bytes, 0xee, BYTES);
   cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, BYTES, bytes);
   ARG(k, 0, buffer);
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(BYTES), SIZES(BYTES), NO_EVENTS));
   OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, BYTES, bytes, NO_EVENTS));
   for (int i = 0; i < BYTES; i++)
      EQ(bytes[i], i % 3 ? 254 - i : 0xee);
}

CASE(printf_has_a_slot_too)
{
   cl_kernel k = kernel(SOURCE(kernel void k(global int *o) {
      *o = printf("%s %hhd %ld %v2hlf\n", "text", (char)-3, -(1l << 40), (float2)(0.5f, 2));
   }));
   CHECK(freopen("printed", "w+", stdout));
   EQ(result_of(k), 0);
   char line[64] = "";
   rewind(stdout);
   CHECK(fgets(line, sizeof(line), stdout));
   HAS(line, "text -3 -1099511627776 0.500000,2.000000");
}

CASE(too_many_pointers_are_refused_with_the_count)
{
   enum { COUNT = 40 };
   char source[2048] = "kernel void k(global int *p0";
   for (int i = 1; i < COUNT; i++)
      sprintf(source + strlen(source), ", global int *p%d", i);
   strcat(source, ") {");
   for (int i = 0; i < COUNT; i++)
      sprintf(source + strlen(source), "p%d[%d] = 1;", i, i);
   cl_kernel k = kernel(strcat(source, "}"));
   for (int i = 0; i < COUNT; i++)
      ARG(k, i, zeroed(4 * COUNT));
   EQ(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(1), NULL, NO_EVENTS), CL_OUT_OF_RESOURCES);
   HAS(reason, "it needs 40 shader buffers");
   check_usable();
}
