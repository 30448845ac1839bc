/* Each handle that a call takes, as null and as every other kind of object. */
#include "harness.h"

RUN_ON("llvmpipe")

enum kind { PLATFORM, DEVICE, CONTEXT, QUEUE, MEM, SAMPLER, PROGRAM, KERNEL, EVENT, NOTHING };

static void *objects[NOTHING + 1];

/* Makes the call with each wrong handle as `h`. */
#define WRONG(right, code, call)                                                                   \
   for (enum kind other = 0; other <= NOTHING; other++) {                                          \
      void *h = objects[other];                                                                    \
      if (other != right)                                                                          \
         EQ(call, code);                                                                           \
   }
/* For a handle where null means something. */
#define WRONG_KIND(right, code, call) WRONG(right, code, h ? (call) : code)
#define CODE(function, ...)                                                                        \
   ({                                                                                              \
      cl_int code_;                                                                                \
      CHECK(!function(__VA_ARGS__, &code_));                                                       \
      code_;                                                                                       \
   })
#define LIST(type)                                                                                 \
   (type[])                                                                                        \
   {                                                                                               \
      h                                                                                            \
   }
#define QUERY(name) name, sizeof(bytes), bytes, NULL

static const cl_image_format rgba = {CL_RGBA, CL_UNORM_INT8};
static const cl_image_desc square = {
   .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 2};
static const size_t origin[3], one[] = {1, 1, 1};
static const char *source =
   "kernel void k(global int *o, read_only image2d_t i, sampler_t s) { *o = 1; }";
static char bytes[256];
static size_t pitch;
static cl_mem buffer, image;
static cl_program program;
static cl_kernel k;

static void
make_objects(void)
{
   objects[PLATFORM] = platform;
   objects[DEVICE] = devices[0];
   objects[CONTEXT] = context;
   objects[QUEUE] = queue;
   objects[MEM] = buffer = zeroed(64);
   objects[SAMPLER] =
      CREATE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
   objects[PROGRAM] = program = build(source, "");
   objects[KERNEL] = k = CREATE(clCreateKernel, program, "k");
   objects[EVENT] = CREATE(clCreateUserEvent, context);
   image = CREATE(clCreateImage, context, 0, &rgba, &square, NULL);
}

static void CL_CALLBACK
never(void *, void *)
{
   abort();
}

CASE(platforms_devices_and_contexts)
{
   make_objects();
   WRONG_KIND(PLATFORM, CL_INVALID_PLATFORM, clGetPlatformInfo(h, QUERY(CL_PLATFORM_NAME)));
   WRONG_KIND(PLATFORM, CL_INVALID_PLATFORM,
              clGetDeviceIDs(h, CL_DEVICE_TYPE_ALL, 1, (void *)bytes, NULL));

   WRONG(DEVICE, CL_INVALID_DEVICE, clGetDeviceInfo(h, QUERY(CL_DEVICE_NAME)));
   WRONG(DEVICE, CL_INVALID_DEVICE, clRetainDevice(h));
   WRONG(DEVICE, CL_INVALID_DEVICE, clReleaseDevice(h));
   WRONG(DEVICE, CL_INVALID_DEVICE, clGetHostTimer(h, (void *)bytes));
   WRONG(DEVICE, CL_INVALID_DEVICE,
         CODE(clCreateContext, NULL, 2, (cl_device_id[]){devices[0], h}, NULL, NULL));
   WRONG(DEVICE, CL_INVALID_DEVICE, CODE(clCreateCommandQueueWithProperties, context, h, NULL));
   WRONG(DEVICE, CL_INVALID_DEVICE, clBuildProgram(program, 1, LIST(cl_device_id), "", NULL, NULL));
   WRONG(DEVICE, CL_INVALID_DEVICE, clGetProgramBuildInfo(program, h, QUERY(CL_PROGRAM_BUILD_LOG)));
   WRONG_KIND(DEVICE, CL_INVALID_DEVICE,
              clGetKernelWorkGroupInfo(k, h, QUERY(CL_KERNEL_WORK_GROUP_SIZE)));

   WRONG(CONTEXT, CL_INVALID_CONTEXT, clRetainContext(h));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, clReleaseContext(h));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, clGetContextInfo(h, QUERY(CL_CONTEXT_DEVICES)));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, clSetContextDestructorCallback(h, (void *)never, NULL));
   WRONG(CONTEXT, CL_INVALID_CONTEXT,
         clGetSupportedImageFormats(h, 0, CL_MEM_OBJECT_IMAGE2D, 0, NULL, (void *)bytes));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, CODE(clCreateCommandQueue, h, devices[0], 0));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, CODE(clCreateBuffer, h, 0, 4, NULL));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, CODE(clCreateImage, h, 0, &rgba, &square, NULL));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, CODE(clCreateSamplerWithProperties, h, NULL));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, CODE(clCreateProgramWithSource, h, 1, &source, NULL));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, CODE(clCreateProgramWithIL, h, bytes, sizeof(bytes)));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, CODE(clLinkProgram, h, 0, NULL, "", 1, &program, NULL, NULL));
   WRONG(CONTEXT, CL_INVALID_CONTEXT, CODE(clCreateUserEvent, h));
   WRONG(CONTEXT, 0, !!clSVMAlloc(h, 0, 4, 0));
   check_usable();
}

CASE(queues)
{
   make_objects();
#define WRONG_QUEUE(call) WRONG(QUEUE, CL_INVALID_COMMAND_QUEUE, call)
   WRONG_QUEUE(clRetainCommandQueue(h));
   WRONG_QUEUE(clReleaseCommandQueue(h));
   WRONG_QUEUE(clGetCommandQueueInfo(h, QUERY(CL_QUEUE_CONTEXT)));
   WRONG_QUEUE(clFlush(h));
   WRONG_QUEUE(clFinish(h));
   WRONG_QUEUE(clEnqueueMarkerWithWaitList(h, NO_EVENTS));
   WRONG_QUEUE(clEnqueueBarrierWithWaitList(h, NO_EVENTS));
   WRONG_QUEUE(clEnqueueTask(h, k, NO_EVENTS));
   WRONG_QUEUE(clEnqueueNDRangeKernel(h, k, 1, NULL, one, NULL, NO_EVENTS));
   WRONG_QUEUE(clEnqueueReadBuffer(h, buffer, CL_TRUE, 0, 4, bytes, NO_EVENTS));
   WRONG_QUEUE(clEnqueueWriteBuffer(h, buffer, CL_TRUE, 0, 4, bytes, NO_EVENTS));
   WRONG_QUEUE(clEnqueueCopyBuffer(h, buffer, buffer, 0, 4, 4, NO_EVENTS));
   WRONG_QUEUE(clEnqueueFillBuffer(h, buffer, bytes, 4, 0, 4, NO_EVENTS));
   WRONG_QUEUE(clEnqueueReadImage(h, image, CL_TRUE, origin, one, 0, 0, bytes, NO_EVENTS));
   WRONG_QUEUE(CODE(clEnqueueMapBuffer, h, buffer, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS));
   WRONG_QUEUE(clEnqueueUnmapMemObject(h, buffer, bytes, NO_EVENTS));
   WRONG_QUEUE(clEnqueueMigrateMemObjects(h, 1, &buffer, 0, NO_EVENTS));
   WRONG_QUEUE(clEnqueueSVMMemcpy(h, CL_TRUE, bytes, bytes + 4, 4, NO_EVENTS));
   check_usable();
}

CASE(memory_objects)
{
   make_objects();
#define WRONG_MEM(call) WRONG(MEM, CL_INVALID_MEM_OBJECT, call)
   WRONG_MEM(clRetainMemObject(h));
   WRONG_MEM(clReleaseMemObject(h));
   WRONG_MEM(clGetMemObjectInfo(h, QUERY(CL_MEM_SIZE)));
   WRONG_MEM(clSetMemObjectDestructorCallback(h, (void *)never, NULL));
   WRONG_MEM(clEnqueueUnmapMemObject(queue, h, bytes, NO_EVENTS));
   WRONG_MEM(clEnqueueMigrateMemObjects(queue, 1, LIST(cl_mem), 0, NO_EVENTS));

   /* An image is as wrong as anything else in place of a buffer, and the other way round. */
#define WRONG_BUFFER(call)                                                                         \
   objects[MEM] = image;                                                                           \
   WRONG(NOTHING + 1, CL_INVALID_MEM_OBJECT, call)
#define WRONG_IMAGE(call)                                                                          \
   objects[MEM] = buffer;                                                                          \
   WRONG(NOTHING + 1, CL_INVALID_MEM_OBJECT, call)
   WRONG_BUFFER(
      CODE(clCreateSubBuffer, h, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){0, 4}));
   WRONG_BUFFER(clEnqueueReadBuffer(queue, h, CL_TRUE, 0, 4, bytes, NO_EVENTS));
   WRONG_BUFFER(clEnqueueWriteBuffer(queue, h, CL_TRUE, 0, 4, bytes, NO_EVENTS));
   WRONG_BUFFER(clEnqueueFillBuffer(queue, h, bytes, 4, 0, 4, NO_EVENTS));
   WRONG_BUFFER(clEnqueueCopyBuffer(queue, h, buffer, 0, 4, 4, NO_EVENTS));
   WRONG_BUFFER(clEnqueueCopyBuffer(queue, buffer, h, 0, 4, 4, NO_EVENTS));
   WRONG_BUFFER(clEnqueueReadBufferRect(queue, h, CL_TRUE, origin, origin, one, 0, 0, 0, 0, bytes,
                                        NO_EVENTS));
   WRONG_BUFFER(clEnqueueWriteBufferRect(queue, h, CL_TRUE, origin, origin, one, 0, 0, 0, 0, bytes,
                                         NO_EVENTS));
   WRONG_BUFFER(clEnqueueCopyBufferRect(queue, h, buffer, origin, one, one, 0, 0, 0, 0, NO_EVENTS));
   WRONG_BUFFER(clEnqueueCopyBufferRect(queue, buffer, h, origin, one, one, 0, 0, 0, 0, NO_EVENTS));
   WRONG_BUFFER(CODE(clEnqueueMapBuffer, queue, h, CL_TRUE, CL_MAP_READ, 0, 4, NO_EVENTS));
   WRONG_BUFFER(clEnqueueCopyImageToBuffer(queue, image, h, origin, one, 0, NO_EVENTS));
   WRONG_BUFFER(clEnqueueCopyBufferToImage(queue, h, image, 0, origin, one, NO_EVENTS));
   WRONG_BUFFER(h ? clSetKernelArg(k, 0, sizeof(h), &h) : CL_INVALID_MEM_OBJECT);

   WRONG_IMAGE(clGetImageInfo(h, QUERY(CL_IMAGE_WIDTH)));
   WRONG_IMAGE(clEnqueueReadImage(queue, h, CL_TRUE, origin, one, 0, 0, bytes, NO_EVENTS));
   WRONG_IMAGE(clEnqueueWriteImage(queue, h, CL_TRUE, origin, one, 0, 0, bytes, NO_EVENTS));
   WRONG_IMAGE(clEnqueueFillImage(queue, h, bytes, origin, one, NO_EVENTS));
   WRONG_IMAGE(clEnqueueCopyImage(queue, h, image, origin, origin, one, NO_EVENTS));
   WRONG_IMAGE(clEnqueueCopyImage(queue, image, h, origin, origin, one, NO_EVENTS));
   WRONG_IMAGE(clEnqueueCopyImageToBuffer(queue, h, buffer, origin, one, 0, NO_EVENTS));
   WRONG_IMAGE(clEnqueueCopyBufferToImage(queue, buffer, h, 0, origin, one, NO_EVENTS));
   WRONG_IMAGE(CODE(clEnqueueMapImage, queue, h, CL_TRUE, CL_MAP_READ, origin, one, &pitch, &pitch,
                    NO_EVENTS));
   WRONG_IMAGE(clSetKernelArg(k, 1, sizeof(h), &h));
   HAS(reason, "argument 1 (read_only image2d_t i) of kernel k takes a cl_mem");
   check_usable();
}

CASE(samplers_programs_kernels_and_events)
{
   make_objects();
   WRONG(SAMPLER, CL_INVALID_SAMPLER, clRetainSampler(h));
   WRONG(SAMPLER, CL_INVALID_SAMPLER, clReleaseSampler(h));
   WRONG(SAMPLER, CL_INVALID_SAMPLER, clGetSamplerInfo(h, QUERY(CL_SAMPLER_CONTEXT)));
   WRONG(SAMPLER, CL_INVALID_SAMPLER, clSetKernelArg(k, 2, sizeof(h), &h));

   WRONG(PROGRAM, CL_INVALID_PROGRAM, clRetainProgram(h));
   WRONG(PROGRAM, CL_INVALID_PROGRAM, clReleaseProgram(h));
   WRONG(PROGRAM, CL_INVALID_PROGRAM, clGetProgramInfo(h, QUERY(CL_PROGRAM_CONTEXT)));
   WRONG(PROGRAM, CL_INVALID_PROGRAM,
         clGetProgramBuildInfo(h, devices[0], QUERY(CL_PROGRAM_BUILD_LOG)));
   WRONG(PROGRAM, CL_INVALID_PROGRAM, clBuildProgram(h, 0, NULL, "", NULL, NULL));
   WRONG(PROGRAM, CL_INVALID_PROGRAM, clCompileProgram(h, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
   WRONG(PROGRAM, CL_INVALID_PROGRAM,
         clCompileProgram(program, 0, NULL, "", 1, LIST(cl_program), &source, NULL, NULL));
   WRONG(PROGRAM, CL_INVALID_PROGRAM,
         CODE(clLinkProgram, context, 0, NULL, "", 1, LIST(cl_program), NULL, NULL));
   WRONG(PROGRAM, CL_INVALID_PROGRAM, clSetProgramSpecializationConstant(h, 0, 4, bytes));
   WRONG(PROGRAM, CL_INVALID_PROGRAM, CODE(clCreateKernel, h, "k"));
   WRONG(PROGRAM, CL_INVALID_PROGRAM, clCreateKernelsInProgram(h, 0, NULL, (void *)bytes));

   WRONG(KERNEL, CL_INVALID_KERNEL, clRetainKernel(h));
   WRONG(KERNEL, CL_INVALID_KERNEL, clReleaseKernel(h));
   WRONG(KERNEL, CL_INVALID_KERNEL, CODE(clCloneKernel, h));
   WRONG(KERNEL, CL_INVALID_KERNEL, clSetKernelArg(h, 0, sizeof(buffer), &buffer));
   WRONG(KERNEL, CL_INVALID_KERNEL, clSetKernelArgSVMPointer(h, 0, bytes));
   WRONG(KERNEL, CL_INVALID_KERNEL, clGetKernelInfo(h, QUERY(CL_KERNEL_NUM_ARGS)));
   WRONG(KERNEL, CL_INVALID_KERNEL, clGetKernelArgInfo(h, 0, QUERY(CL_KERNEL_ARG_NAME)));
   WRONG(KERNEL, CL_INVALID_KERNEL,
         clGetKernelWorkGroupInfo(h, NULL, QUERY(CL_KERNEL_WORK_GROUP_SIZE)));
   WRONG(KERNEL, CL_INVALID_KERNEL,
         clEnqueueNDRangeKernel(queue, h, 1, NULL, one, NULL, NO_EVENTS));

   WRONG(EVENT, CL_INVALID_EVENT, clRetainEvent(h));
   WRONG(EVENT, CL_INVALID_EVENT, clReleaseEvent(h));
   WRONG(EVENT, CL_INVALID_EVENT, clGetEventInfo(h, QUERY(CL_EVENT_CONTEXT)));
   WRONG(EVENT, CL_INVALID_EVENT, clGetEventProfilingInfo(h, QUERY(CL_PROFILING_COMMAND_END)));
   WRONG(EVENT, CL_INVALID_EVENT, clSetUserEventStatus(h, CL_COMPLETE));
   WRONG(EVENT, CL_INVALID_EVENT, clSetEventCallback(h, CL_COMPLETE, (void *)never, NULL));
   WRONG(EVENT, CL_INVALID_EVENT, clWaitForEvents(2, (cl_event[]){objects[EVENT], h}));
   WRONG(EVENT, CL_INVALID_EVENT_WAIT_LIST,
         clEnqueueMarkerWithWaitList(queue, 1, LIST(cl_event), NULL));
   check_usable();
}

CASE(objects_of_another_context)
{
   make_objects();
   cl_context other = CREATE(clCreateContext, NULL, 1, devices, NULL, NULL);
   cl_command_queue foreign = CREATE(clCreateCommandQueue, other, devices[0], 0);
   cl_mem stranger = CREATE(clCreateBuffer, other, 0, 4, NULL);
   EQ(clEnqueueReadBuffer(foreign, buffer, CL_TRUE, 0, 4, bytes, NO_EVENTS), CL_INVALID_CONTEXT);
   EQ(clEnqueueTask(foreign, k, NO_EVENTS), CL_INVALID_CONTEXT);
   EQ(clEnqueueMarkerWithWaitList(foreign, 1, (cl_event[]){objects[EVENT]}, NULL),
      CL_INVALID_CONTEXT);
   EQ(clEnqueueCopyBuffer(queue, buffer, stranger, 0, 0, 4, NO_EVENTS), CL_INVALID_CONTEXT);
   EQ(clSetKernelArg(k, 0, sizeof(stranger), &stranger), CL_INVALID_CONTEXT);
   HAS(reason, "another context");

   const char *source = "kernel void k(sampler_t s) {}", *name = "unused.h";
   cl_sampler far = CREATE(clCreateSampler, other, 0, CL_ADDRESS_NONE, CL_FILTER_NEAREST);
   EQ(clSetKernelArg(kernel(source), 0, sizeof(far), &far), CL_INVALID_CONTEXT);
   cl_program own = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   cl_program theirs = CREATE(clCreateProgramWithSource, other, 1, &source, NULL);
   EQ(clCompileProgram(own, 0, NULL, "", 1, &theirs, &name, NULL, NULL), CL_INVALID_CONTEXT);
   OK(clCompileProgram(theirs, 0, NULL, "", 0, NULL, NULL, NULL, NULL));
   REFUSED(CL_INVALID_CONTEXT, clLinkProgram, context, 0, NULL, "", 1, &theirs, NULL, NULL);
   check_usable();
}
