/* Coarse-grained SVM, which every driver with a way to share an address has. */
#include "harness.h"

RUN_ON("llvmpipe", "zink", "zink,llvmpipe", "llvmpipe,zink")
RUN_AS("validated", "zink", "TREFOIL_LAYERS=validate")

#define COUNT 1024

struct node {
   struct node *next;
   cl_long value;
};

static const char add_along_list[] = SOURCE(
   struct node {
      global struct node *next;
      long value;
   };
   kernel void k(global struct node *node) {
      for (long sum = 0; node; node = node->next)
         node->value = sum += node->value;
   });

static void *
allocate(size_t size)
{
   void *memory = clSVMAlloc(context, CL_MEM_READ_WRITE, size, 0);
   if (!memory)
      FAIL("clSVMAlloc failed: %s", reason);
   return memory;
}

static void
map(void *memory, size_t size)
{
   OK(clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, memory, size, NO_EVENTS));
}

static void
unmap(void *memory)
{
   OK(clEnqueueSVMUnmap(queue, memory, NO_EVENTS));
}

static int *
counting(void)
{
   int *numbers = allocate(COUNT * sizeof(int));
   map(numbers, COUNT * sizeof(int));
   for (int i = 0; i < COUNT; i++)
      numbers[i] = i;
   unmap(numbers);
   return numbers;
}

static int
peek(const int *pointer)
{
   int value;
   OK(clEnqueueSVMMemcpy(queue, CL_TRUE, &value, pointer, sizeof(value), NO_EVENTS));
   return value;
}

CASE(a_list_leads_through_several_allocations)
{
   struct node *nodes[5];
   for (int i = 4; i >= 0; i--) {
      nodes[i] = allocate(sizeof(struct node));
      map(nodes[i], sizeof(struct node));
      *nodes[i] = (struct node){i < 4 ? nodes[i + 1] : NULL, i + 1};
      unmap(nodes[i]);
   }
   cl_kernel k = kernel(add_along_list);
   OK(clSetKernelArgSVMPointer(k, 0, nodes[0]));
   OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_PTRS, sizeof(nodes), nodes));
   launch(k, 1);
   launch(k, 1);
   map(nodes[4], sizeof(struct node));
   EQ(nodes[4]->value, 1 + 3 + 6 + 10 + 15);
   unmap(nodes[4]);
   OK(clEnqueueSVMFree(queue, 5, (void **)nodes, NULL, NULL, NO_EVENTS));
   OK(clFinish(queue));
}

CASE(copies_and_fills_are_ordered_with_launches)
{
   cl_kernel k = kernel("kernel void k(global int *p) { p[get_global_id(0)] *= 3; }");
   int *numbers = counting();
   OK(clSetKernelArgSVMPointer(k, 0, numbers + 8));
   launch(k, COUNT - 8);
   OK(clEnqueueSVMMemcpy(queue, CL_FALSE, numbers, numbers + 1000, 16, NO_EVENTS));
   OK(clEnqueueSVMMemFill(queue, numbers + 1000, &(int){5}, 4, 16, NO_EVENTS));
   launch(k, COUNT - 8);
   EQ(peek(&numbers[1]), 3003);
   EQ(peek(&numbers[1001]), 15);
   EQ(peek(&numbers[1004]), 9036);
}

CASE(a_buffer_over_an_allocation_is_the_same_memory)
{
   cl_kernel k = kernel(SOURCE(kernel void k(global int *p, ulong address) {
      p[get_global_id(0)] += (ulong)p == address ? 10000 : 1;
   }));
   int *numbers = counting();
   cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 2048, numbers + 64);
   EQ(INFO(cl_bool, clGetMemObjectInfo, buffer, CL_MEM_USES_SVM_POINTER), CL_TRUE);
   EQ(INFO(size_t, clGetMemObjectInfo, buffer, CL_MEM_OFFSET), 0);
   EQ(read_int(buffer, 1), 65);

   const cl_buffer_region region = {128, 128};
   cl_mem part = CREATE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
   EQ(INFO(size_t, clGetMemObjectInfo, part, CL_MEM_OFFSET), 128);
   ARG(k, 0, part);
   ARG(k, 1, (cl_ulong)(uintptr_t)(numbers + 96));
   launch(k, 32);
   EQ(peek(&numbers[97]), 10097);

   OK(clEnqueueSVMMemFill(queue, numbers + 98, &(int){7}, 4, 4, NO_EVENTS));
   launch(k, 32);
   cl_mem copy = zeroed(128);
   OK(clEnqueueCopyBuffer(queue, part, copy, 0, 0, 128, NO_EVENTS));
   EQ(read_int(copy, 2), 10007);

   OK(clEnqueueCopyBuffer(queue, copy, buffer, 8, 0, 4, NO_EVENTS));
   int *mapped = CREATE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS);
   CHECK(mapped == numbers + 64);
   EQ(*mapped, 10007);
}

CASE(a_pointer_may_be_at_the_end_of_its_allocation)
{
   cl_kernel k = kernel("kernel void k(global int *begin, global int *end) { *begin = end - begin; }");
   int *numbers = counting();
   OK(clSetKernelArgSVMPointer(k, 0, numbers));
   OK(clSetKernelArgSVMPointer(k, 1, numbers + COUNT));
   launch(k, 1);
   EQ(peek(numbers), COUNT);
}

CASE(new_memory_shows_nothing_of_what_was_freed)
{
   const size_t size = 1 << 20;
   cl_kernel k = kernel("kernel void k(global int *p) { p[1] = p[0] + 1; p[0] = 9; }");
   for (int round = 0; round < 50; round++) {
      int *numbers = allocate(size);
      OK(clSetKernelArgSVMPointer(k, 0, numbers));
      launch(k, 1);
      EQ(peek(&numbers[1]), 1);
      clSVMFree(context, numbers);
   }
}

CASE(fine_grain_is_refused_unless_it_is_reported)
{
   int has_fine_grain = 0;
   for (unsigned i = 0; i < INFO(cl_uint, clGetContextInfo, context, CL_CONTEXT_NUM_DEVICES); i++) {
      const cl_bitfield svm =
         INFO(cl_bitfield, clGetDeviceInfo, devices[i], CL_DEVICE_SVM_CAPABILITIES);
      CHECK(svm & CL_DEVICE_SVM_COARSE_GRAIN_BUFFER);
      has_fine_grain |= !!(svm & CL_DEVICE_SVM_FINE_GRAIN_BUFFER);
   }
   EQ(!!clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER, 16, 0), has_fine_grain);
   EQ(clSetKernelExecInfo(kernel("kernel void k() {}"), CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM,
                          sizeof(cl_bool), &(cl_bool){CL_TRUE}),
      has_fine_grain ? CL_SUCCESS : CL_INVALID_OPERATION);
}
