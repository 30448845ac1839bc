/* An application that never waits. Its kernels' progress is seen through SVM. */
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
