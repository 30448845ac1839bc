/* cl_intel_unified_shared_memory, and atomics that the host and a kernel share. */
#include <pthread.h>

#include "harness.h"

RUN_ON("llvmpipe", "zink", "zink,llvmpipe")
RUN_AS("validated", "zink", "TREFOIL_LAYERS=validate")

#define COUNT 1000

static int *
device_ints(size_t count)
{
   return CREATE(FUNCTION(clDeviceMemAllocINTEL), context, devices[0], NULL, count * 4, 0);
}

static void
copy(void *to, const void *from, size_t size)
{
   OK(FUNCTION(clEnqueueMemcpyINTEL)(queue, CL_TRUE, to, from, size, NO_EVENTS));
}

static int
peek(const int *pointer)
{
   int value;
   copy(&value, pointer, sizeof(value));
   return value;
}

static void
pass(cl_kernel k, cl_uint index, const void *pointer)
{
   OK(FUNCTION(clSetKernelArgMemPointerINTEL)(k, index, pointer));
}

static int
shares_host_memory(void)
{
   return INFO(cl_bitfield, clGetDeviceInfo, devices[0],
               CL_DEVICE_SHARED_SYSTEM_MEM_CAPABILITIES_INTEL);
}

#define ABOUT(type, pointer, name) INFO(type, FUNCTION(clGetMemAllocInfoINTEL), context, pointer, name)

CASE(device_memory_is_filled_copied_and_computed_on)
{
   int *a = device_ints(COUNT), *b = device_ints(COUNT), host[COUNT];
   for (int i = 0; i < COUNT; i++)
      host[i] = i;
   copy(a, host, sizeof(host));
   OK(FUNCTION(clEnqueueMemsetINTEL)(queue, b, 1, sizeof(host), NO_EVENTS));
   OK(FUNCTION(clEnqueueMemFillINTEL)(queue, b + 1, &(int){7}, 4, 4 * (COUNT - 2), NO_EVENTS));

   cl_kernel k = kernel(SOURCE(kernel void k(global int *to, constant int *from) {
      to[get_global_id(0)] += from[get_global_id(0)];
   }));
   pass(k, 0, b + 1);
   pass(k, 1, a + 10);
   launch(k, 100);
   OK(FUNCTION(clEnqueueMemcpyINTEL)(queue, CL_FALSE, a, b, sizeof(host), NO_EVENTS));
   copy(host, a, sizeof(host));
   for (int i = 0; i < COUNT; i++)
      EQ(host[i], i == 0 || i == COUNT - 1 ? 0x01010101 : i <= 100 ? 16 + i : 7);
   OK(FUNCTION(clMemFreeINTEL)(context, a));
   OK(FUNCTION(clMemBlockingFreeINTEL)(context, b));
}

CASE(a_kernel_follows_a_pointer_that_it_finds_in_memory)
{
   const char *source = SOURCE(kernel void k(ulong address) { *(global int *)address += 5; });
   int *target = device_ints(4);
   cl_kernel listed = kernel(source), any = kernel(source);
   OK(clSetKernelExecInfo(listed, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, sizeof(target), &target));
   OK(clSetKernelExecInfo(any, CL_KERNEL_EXEC_INFO_INDIRECT_DEVICE_ACCESS_INTEL, sizeof(cl_bool),
                          &(cl_bool){CL_TRUE}));
   int *later = device_ints(1);
   copy(target + 3, &(int){1}, 4);
   copy(later, &(int){2}, 4);
   ARG(listed, 0, (cl_ulong)(uintptr_t)(target + 3));
   ARG(any, 0, (cl_ulong)(uintptr_t)later);
   for (int i = 0; i < 3; i++) {
      launch(listed, 1);
      launch(any, 1);
   }
   EQ(peek(target + 3), 16);
   EQ(peek(later), 17);
}

CASE(an_allocation_describes_itself_until_it_is_freed)
{
   const cl_mem_properties_intel flags[] = {CL_MEM_ALLOC_FLAGS_INTEL,
                                            CL_MEM_ALLOC_WRITE_COMBINED_INTEL, 0};
   char *start = CREATE(FUNCTION(clDeviceMemAllocINTEL), context, devices[0], flags, 100, 128);
   EQ((uintptr_t)start % 128, 0);
   EQ(ABOUT(cl_uint, start + 99, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_DEVICE_INTEL);
   CHECK(ABOUT(void *, start + 99, CL_MEM_ALLOC_BASE_PTR_INTEL) == start);
   CHECK(ABOUT(cl_device_id, start, CL_MEM_ALLOC_DEVICE_INTEL) == devices[0]);
   EQ(ABOUT(size_t, start, CL_MEM_ALLOC_SIZE_INTEL), 100);
   EQ(ABOUT(cl_bitfield, start, CL_MEM_ALLOC_FLAGS_INTEL), flags[1]);
   EQ(ABOUT(cl_uint, start + 100, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_UNKNOWN_INTEL);

   EQ(FUNCTION(clMemFreeINTEL)(context, start + 1), CL_INVALID_VALUE);
   OK(FUNCTION(clMemFreeINTEL)(context, start));
   EQ(ABOUT(size_t, start, CL_MEM_ALLOC_SIZE_INTEL), 0);
   EQ(FUNCTION(clMemFreeINTEL)(context, start), CL_INVALID_VALUE);
   OK(FUNCTION(clMemFreeINTEL)(context, NULL));
}

CASE(mistakes_are_refused)
{
   const cl_mem_properties_intel placed[] = {CL_MEM_ALLOC_FLAGS_INTEL,
                                             CL_MEM_ALLOC_INITIAL_PLACEMENT_HOST_INTEL, 0};
   const clDeviceMemAllocINTEL_fn allocate = FUNCTION(clDeviceMemAllocINTEL);
   REFUSED(CL_INVALID_BUFFER_SIZE, allocate, context, devices[0], NULL, 0, 0);
   REFUSED(CL_INVALID_BUFFER_SIZE, allocate, context, devices[0], NULL, -1, 0);
   REFUSED(CL_INVALID_VALUE, allocate, context, devices[0], NULL, 4, 3);
   REFUSED(CL_INVALID_VALUE, allocate, context, devices[0], NULL, 4, 256);
   REFUSED(CL_INVALID_DEVICE, allocate, context, NULL, NULL, 4, 0);
   REFUSED(CL_INVALID_PROPERTY, allocate, context, devices[0], placed, 4, 0);

   int *ints = device_ints(4), host[8];
   const clEnqueueMemcpyINTEL_fn enqueue_copy = FUNCTION(clEnqueueMemcpyINTEL);
   EQ(enqueue_copy(queue, CL_TRUE, host, ints + 1, 16, NO_EVENTS), CL_INVALID_VALUE);
   EQ(enqueue_copy(queue, CL_TRUE, ints, NULL, 4, NO_EVENTS), CL_INVALID_VALUE);
   EQ(enqueue_copy(queue, CL_TRUE, ints + 1, ints, 8, NO_EVENTS), CL_MEM_COPY_OVERLAP);
   OK(enqueue_copy(queue, CL_TRUE, ints, host, 0, NO_EVENTS));
   EQ(FUNCTION(clEnqueueMemFillINTEL)(queue, ints + 1, host, 8, 8, NO_EVENTS), CL_INVALID_VALUE);
   EQ(FUNCTION(clEnqueueMemAdviseINTEL)(queue, ints, 4, 1, NO_EVENTS), CL_INVALID_VALUE);
   OK(FUNCTION(clEnqueueMigrateMemINTEL)(queue, ints, 4, 0, NO_EVENTS));
}

CASE(a_blocking_free_waits_for_every_queue)
{
   int *ints = device_ints(1 << 20);
   cl_command_queue other =
      CREATE(clCreateCommandQueue, context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
   cl_event first, last;
   OK(FUNCTION(clEnqueueMemsetINTEL)(queue, ints, 1, 4 << 20, 0, NULL, &first));
   OK(FUNCTION(clEnqueueMemsetINTEL)(other, ints, 2, 4 << 20, 1, &first, &last));
   OK(clReleaseCommandQueue(other));
   OK(FUNCTION(clMemBlockingFreeINTEL)(context, ints));
   EQ(status(last), CL_COMPLETE);
}

static void *
open_later(void *gate)
{
   usleep(100000);
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   return NULL;
}

CASE(a_blocking_free_waits_behind_a_gate_only_for_what_may_use_the_memory)
{
   const cl_command_queue_properties orders[] = {0, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE};
   for (int i = 0; i < 2; i++) {
      int *unused = device_ints(1), *used = device_ints(1);
      cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[0], orders[i]);
      cl_event gate = CREATE(clCreateUserEvent, context), cleared, launched;
      cl_kernel k = kernel("kernel void k(global int *o) { *o += 5; }");
      pass(k, 0, used);
      OK(FUNCTION(clEnqueueMemsetINTEL)(other, used, 0, 4, 1, &gate, &cleared));
      OK(clEnqueueTask(other, k, 1, &cleared, &launched));
      OK(clEnqueueMarkerWithWaitList(other, NO_EVENTS));
      OK(FUNCTION(clMemBlockingFreeINTEL)(context, unused));

      pthread_t thread;
      OK(pthread_create(&thread, NULL, open_later, gate));
      OK(FUNCTION(clMemBlockingFreeINTEL)(context, used));
      EQ(status(launched), CL_COMPLETE);
      OK(pthread_join(thread, NULL));
   }
}

static void CL_CALLBACK
note_destruction(cl_context, void *destroyed)
{
   atomic_store((atomic_int *)destroyed, 1);
}

CASE(an_allocation_that_is_never_freed_does_not_keep_its_context)
{
   static atomic_int destroyed;
   cl_context own = CREATE(clCreateContext, NULL, 1, devices, NULL, NULL);
   CREATE(FUNCTION(clDeviceMemAllocINTEL), own, devices[0], NULL, 64, 0);
   CREATE(FUNCTION(clHostMemAllocINTEL), own, NULL, 64, 0);
   OK(clSetContextDestructorCallback(own, note_destruction, &destroyed));
   OK(clReleaseContext(own));
   EQ(destroyed, 1);
}

CASE(the_host_reaches_host_and_shared_memory)
{
   int *host = CREATE(FUNCTION(clHostMemAllocINTEL), context, NULL, 4, 0);
   int *shared = CREATE(FUNCTION(clSharedMemAllocINTEL), context, NULL, NULL, 4, 0), plain = 3;
   *host = 4;
   *shared = plain;
   cl_kernel k =
      kernel("kernel void k(global int *o, global int *a, global int *b) { *o = *a * *b; }");
   pass(k, 0, shared);
   pass(k, 1, host);
   pass(k, 2, shares_host_memory() ? &plain : shared);
   launch(k, 1);
   OK(clFinish(queue));
   EQ(*shared, 12);
   EQ(ABOUT(cl_uint, host, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_HOST_INTEL);
   EQ(ABOUT(cl_uint, shared, CL_MEM_ALLOC_TYPE_INTEL), CL_MEM_TYPE_SHARED_INTEL);
}

static void
reach_all_usm(cl_kernel k)
{
   for (cl_uint name = CL_KERNEL_EXEC_INFO_INDIRECT_HOST_ACCESS_INTEL;
        name <= CL_KERNEL_EXEC_INFO_INDIRECT_SHARED_ACCESS_INTEL; name++)
      OK(clSetKernelExecInfo(k, name, sizeof(cl_bool), &(cl_bool){CL_TRUE}));
}

CASE(a_list_that_the_host_links_is_walked_and_then_copied)
{
   struct node {
      struct node *next;
      cl_long value;
   } *head = NULL;
   for (int i = 1; i <= 20; i++) {
      struct node *node =
         i % 2 ? CREATE(FUNCTION(clHostMemAllocINTEL), context, NULL, sizeof(*node), 0)
               : CREATE(FUNCTION(clSharedMemAllocINTEL), context, devices[0], NULL, sizeof(*node), 0);
      *node = (struct node){head, i};
      head = node;
   }
   cl_kernel k = kernel(SOURCE(kernel void k(ulong head) {
      for (global long *node = (global long *)head; node; node = (global long *)*node)
         ((global long *)head)[1] += node != (global long *)head ? node[1] : 0;
   }));
   ARG(k, 0, (cl_ulong)(uintptr_t)head);
   reach_all_usm(k);
   launch(k, 1);

   /* The copy must wait for the launch, although it reads only host memory. */
   int *on_device = device_ints(1);
   OK(FUNCTION(clEnqueueMemcpyINTEL)(queue, CL_FALSE, on_device, &head->value, 4, NO_EVENTS));
   EQ(peek(on_device), 210);
   while (head) {
      struct node *next = head->next;
      OK(FUNCTION(clMemBlockingFreeINTEL)(context, head));
      head = next;
   }
}

ALSO_AS("device_only", "llvmpipe", "TREFOIL_LAYERS=fault",
        "TREFOIL_FAULT=hide=synchronous,hide=system_svm,hide=resource_from_user_memory")
CASE(what_sycl_asks_of_every_kernel_is_accepted)
{
   cl_kernel k = kernel("kernel void k(global int *o, global int *a, global int *b) { *o = b - a; }");
   reach_all_usm(k);
   OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_SVM_FINE_GRAIN_SYSTEM, sizeof(cl_bool),
                          &(cl_bool){CL_FALSE}));
   int *ints = device_ints(100);
   pass(k, 1, ints);
   pass(k, 2, ints + 100);
   EQ(result_of(k), 100);
}

CASE(the_host_and_a_running_kernel_count_together)
{
   const cl_bitfield svm = INFO(cl_bitfield, clGetDeviceInfo, devices[0], CL_DEVICE_SVM_CAPABILITIES);
   SKIP_UNLESS(svm & CL_DEVICE_SVM_ATOMICS, "zink zink,llvmpipe");
   atomic_int *count = clSVMAlloc(context, CL_MEM_SVM_FINE_GRAIN_BUFFER | CL_MEM_SVM_ATOMICS, 4, 0);
   *count = 0;
   cl_kernel k = kernel_3_0("kernel void k(global atomic_int *n) { atomic_fetch_add_explicit("
                            "n, 1, memory_order_relaxed, memory_scope_all_devices); }");
   OK(clSetKernelArgSVMPointer(k, 0, count));
   cl_event done;
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(1 << 20), NULL, 0, NULL, &done));
   OK(clFlush(queue));
   int own = 0;
   for (; status(done) > CL_COMPLETE; own++)
      atomic_fetch_add(count, 1);
   EQ(*count, own + (1 << 20));
}
