/* An application that never waits. Its kernels' progress is seen through SVM. */
#include <sys/resource.h>

#include "harness.h"

RUN_ON("llvmpipe")

/* Counts its launches in dword 0, once dword 1 is set. */
static atomic_int *
start(cl_kernel *k, int open)
{
   atomic_int *dwords = clSVMAlloc(context, CL_MEM_READ_WRITE, 2 * sizeof(*dwords), 0);
   dwords[0] = 0;
   dwords[1] = open;
   *k = kernel(SOURCE(kernel void k(volatile global int *p) {
      for (int i = 0; i < 1000 || !p[1]; i += i < 1000)
         p[0] = p[0];
      p[0] += 1;
   }));
   OK(clSetKernelArgSVMPointer(*k, 0, dwords));
   return dwords;
}

CASE(it_gets_only_a_few_thousand_commands_ahead)
{
   cl_kernel k;
   atomic_int *dwords = start(&k, 1);
   for (int i = 0; i < 40000; i++)
      launch(k, 1);
   CHECK(dwords[0] > 40000 - 8192);
   OK(clFinish(queue));
   EQ(dwords[0], 40000);
}

static atomic_int num_freed;

static void CL_CALLBACK
free_slowly(cl_command_queue, cl_uint, void **, void *)
{
   usleep(20);
   num_freed++;
}

CASE(freeing_svm_does_not_let_it_get_further)
{
   cl_kernel k;
   atomic_int *dwords = start(&k, 1);
   void *pointer = dwords;
   for (int i = 0; i < 12000; i++) {
      launch(k, 1);
      OK(clEnqueueSVMFree(queue, 1, &pointer, free_slowly, NULL, NO_EVENTS));
   }
   CHECK(num_freed > 12000 - 4096);
   OK(clFinish(queue));
   EQ(num_freed, 12000);
}

static long
peak_mebibytes(void)
{
   struct rusage usage;
   OK(getrusage(RUSAGE_SELF, &usage));
   return usage.ru_maxrss >> 10;
}

CASE(markers_behind_a_gate_take_memory_in_proportion_to_their_number)
{
   queue =
      CREATE(clCreateCommandQueue, context, devices[0], CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
   cl_event gate = CREATE(clCreateUserEvent, context), first, last;
   cl_mem out = zeroed(4);
   const long before = peak_mebibytes();
   cl_event late_gate = CREATE(clCreateUserEvent, context);
   OK(clEnqueueMarkerWithWaitList(queue, 1, &late_gate, &first));
   for (int i = 0; i < 10000; i++) {
      OK(clEnqueueFillBuffer(queue, out, &i, 4, 0, 4, 1, &gate, NULL));
      OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &last));
   }
   CHECK(peak_mebibytes() - before < 100);

   /* The last marker still follows the first command. */
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   read_int(out, 0);
   CHECK(status(last) > CL_COMPLETE);
   OK(clSetUserEventStatus(late_gate, CL_COMPLETE));
   OK(clWaitForEvents(1, &last));
   EQ(status(first), CL_COMPLETE);
}

CASE(it_is_not_held_back_by_a_kernel_that_waits_for_it)
{
   cl_kernel k;
   atomic_int *dwords = start(&k, 0);
   for (int i = 0; i < 10000; i++)
      launch(k, 1);
   EQ(dwords[0], 0);
   dwords[1] = 1;
   OK(clFinish(queue));
   EQ(dwords[0], 10000);
}
