/* cl_khr_semaphore. */
#include "harness.h"

/* Debian 12's headers are from before the extension was final. */
#define DEVICE_HANDLE_LIST 0x2053
#define BINARY CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR
#define PROPERTIES(...) ((const cl_semaphore_properties_khr[]){__VA_ARGS__, 0})

static cl_semaphore_khr
new_semaphore(void)
{
   return CREATE(FUNCTION(clCreateSemaphoreWithPropertiesKHR), context, PROPERTIES(BINARY));
}

static cl_ulong
payload(cl_semaphore_khr semaphore)
{
   return INFO(cl_ulong, FUNCTION(clGetSemaphoreInfoKHR), semaphore, CL_SEMAPHORE_PAYLOAD_KHR);
}

#define SIGNAL(queue, semaphore, ...) FUNCTION(clEnqueueSignalSemaphoresKHR)(queue, 1, &semaphore, NULL, __VA_ARGS__)
#define WAIT(queue, semaphore, ...) FUNCTION(clEnqueueWaitSemaphoresKHR)(queue, 1, &semaphore, NULL, __VA_ARGS__)

CASE(two_queues_take_turns)
{
   cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[0], 0);
   cl_semaphore_khr there = new_semaphore(), back = new_semaphore();
   cl_kernel add = kernel("kernel void k(global int *o) { *o += 1; }");
   cl_kernel twice = kernel("kernel void k(global int *o) { *o *= 2; }");
   cl_mem out = zeroed(4);
   ARG(add, 0, out);
   ARG(twice, 0, out);
   for (int i = 0; i < 10; i++) {
      /* This wait comes ahead of its signal, and the other after its own. */
      OK(WAIT(other, there, NO_EVENTS));
      OK(clEnqueueTask(other, twice, NO_EVENTS));
      OK(SIGNAL(other, back, NO_EVENTS));
      launch(add, 1);
      OK(SIGNAL(queue, there, NO_EVENTS));
      OK(WAIT(queue, back, NO_EVENTS));
   }
   OK(FUNCTION(clReleaseSemaphoreKHR)(there));
   OK(FUNCTION(clReleaseSemaphoreKHR)(back));
   EQ(read_int(out, 0), 2046);
}

CASE(the_payload_is_set_from_a_signal_until_a_wait)
{
   cl_semaphore_khr semaphore = new_semaphore();
   cl_event gate = CREATE(clCreateUserEvent, context), signal;
   OK(SIGNAL(queue, semaphore, 1, &gate, &signal));
   EQ(payload(semaphore), 0);
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clWaitForEvents(1, &signal));
   EQ(payload(semaphore), 1);
   OK(WAIT(queue, semaphore, NO_EVENTS));
   OK(clFinish(queue));
   EQ(payload(semaphore), 0);
}

CASE(a_signal_that_fails_fails_its_wait)
{
   cl_command_queue other = CREATE(clCreateCommandQueue, context, devices[0], 0);
   cl_semaphore_khr semaphore = new_semaphore();
   cl_event gate = CREATE(clCreateUserEvent, context), wait;
   OK(WAIT(other, semaphore, 0, NULL, &wait));
   OK(SIGNAL(queue, semaphore, 1, &gate, NULL));
   OK(clSetUserEventStatus(gate, -1));
   EQ(clWaitForEvents(1, &wait), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
   EQ(SIGNAL(queue, semaphore, 1, &gate, NULL), CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST);
}

CASE(mistakes_are_refused)
{
   const clCreateSemaphoreWithPropertiesKHR_fn create = FUNCTION(clCreateSemaphoreWithPropertiesKHR);
   const uintptr_t device = (uintptr_t)devices[0];
   REFUSED(CL_INVALID_VALUE, create, context, NULL);
   REFUSED(CL_INVALID_PROPERTY, create, context, PROPERTIES(BINARY, BINARY));
   REFUSED(CL_INVALID_PROPERTY, create, context, PROPERTIES(CL_SEMAPHORE_TYPE_KHR, 9));
   REFUSED(CL_INVALID_DEVICE, create, context, PROPERTIES(BINARY, DEVICE_HANDLE_LIST, 0));
   REFUSED(CL_INVALID_DEVICE, create, context, PROPERTIES(BINARY, DEVICE_HANDLE_LIST, device, device, 0));

   cl_context other = CREATE(clCreateContext, NULL, 1, devices, NULL, NULL);
   cl_semaphore_khr foreign = CREATE(create, other, PROPERTIES(DEVICE_HANDLE_LIST, device, 0, BINARY));
   cl_semaphore_khr not_one = (cl_semaphore_khr)queue;
   EQ(SIGNAL(queue, foreign, NO_EVENTS), CL_INVALID_CONTEXT);
   EQ(WAIT(queue, not_one, NO_EVENTS), CL_INVALID_SEMAPHORE_KHR);
}
