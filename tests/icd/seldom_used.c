/* Core calls that few applications make: those that are deprecated, and those that are new. */
#include "harness.h"

static const cl_image_format integers = {CL_R, CL_SIGNED_INT32};

/* What a kernel reads at (1, 1), or at (1, 1, 1). */
static int
texel_of(cl_mem image, const char *type, const char *coordinates)
{
   char source[256];
   sprintf(source, "kernel void k(global int *o, read_only %s i) { *o = read_imagei(i, %s).x; }",
           type, coordinates);
   cl_kernel k = kernel(source);
   ARG(k, 1, image);
   return result_of(k);
}

CASE(opencl_1_1_creates_a_2d_image)
{
   int rows[2][3] = {{1, 2, -1}, {3, 4, -1}};
   const cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
   cl_mem image = CREATE(clCreateImage2D, context, flags, &integers, 2, 2, sizeof(*rows), rows);
   EQ(INFO(cl_uint, clGetMemObjectInfo, image, CL_MEM_TYPE), CL_MEM_OBJECT_IMAGE2D);
   EQ(texel_of(image, "image2d_t", "(int2)1"), 4);

   REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage2D, context, 0, &integers, 0, 2, 0, NULL);
   REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage2D, context, flags, &integers, 2, 2, 4, rows);
   REFUSED(CL_INVALID_IMAGE_FORMAT_DESCRIPTOR, clCreateImage2D, context, 0, NULL, 2, 2, 0, NULL);
}

CASE(opencl_1_1_creates_a_3d_image)
{
   int slices[2][3][3] = {[1][1][1] = 8};
   const cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
   cl_mem image = CREATE(clCreateImage3D, context, flags, &integers, 2, 2, 2, sizeof(**slices),
                         sizeof(*slices), slices);
   EQ(INFO(size_t, clGetImageInfo, image, CL_IMAGE_DEPTH), 2);
   EQ(texel_of(image, "image3d_t", "(int4)1"), 8);

   REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage3D, context, 0, &integers, 2, 2, 0, 0, 0, NULL);
   REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage3D, context, flags, &integers, 2, 2, 2, 12, 28,
           slices);
}

static size_t
properties_size(cl_mem mem)
{
   size_t size;
   OK(clGetMemObjectInfo(mem, CL_MEM_PROPERTIES, 0, NULL, &size));
   return size;
}

CASE(an_image_takes_an_empty_list_of_properties)
{
   int pixels[] = {1, 2, 3, 4};
   const cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
   const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 2};
   const cl_mem_properties empty[] = {0};
   const cl_mem_properties unknown[] = {CL_MEM_FLAGS, 0, 0};

   cl_mem image =
      CREATE(clCreateImageWithProperties, context, empty, flags, &integers, &desc, pixels);
   EQ(properties_size(image), sizeof(empty));
   EQ(texel_of(image, "image2d_t", "(int2)1"), 4);

   image = CREATE(clCreateImageWithProperties, context, NULL, flags, &integers, &desc, pixels);
   EQ(properties_size(image), 0);
   REFUSED(CL_INVALID_PROPERTY, clCreateImageWithProperties, context, unknown, flags, &integers,
           &desc, pixels);
}

static cl_int
profile_a_marker(void)
{
   cl_event event;
   cl_ulong end;
   OK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &event));
   OK(clWaitForEvents(1, &event));
   return clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL);
}

CASE(opencl_1_0_turns_profiling_on_and_off)
{
   cl_command_queue_properties old;
   OK(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, CL_TRUE, &old));
   EQ(old, 0);
   OK(profile_a_marker());

   OK(clSetCommandQueueProperty(queue, CL_QUEUE_PROFILING_ENABLE, CL_FALSE, &old));
   EQ(old, CL_QUEUE_PROFILING_ENABLE);
   EQ(profile_a_marker(), CL_PROFILING_INFO_NOT_AVAILABLE);
   EQ(clSetCommandQueueProperty(queue, CL_QUEUE_ON_DEVICE, CL_TRUE, NULL), CL_INVALID_VALUE);
}

CASE(opencl_1_0_makes_a_queue_out_of_order)
{
   const cl_command_queue_properties out_of_order = CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
   OK(clSetCommandQueueProperty(queue, out_of_order, CL_TRUE, NULL));
   EQ(INFO(cl_ulong, clGetCommandQueueInfo, queue, CL_QUEUE_PROPERTIES), out_of_order);

   /* The read would never end behind the fill. */
   cl_mem buffer = zeroed(8);
   cl_event gate = CREATE(clCreateUserEvent, context);
   OK(clEnqueueFillBuffer(queue, buffer, &(int){5}, 4, 4, 4, 1, &gate, NULL));
   EQ(read_int(buffer, 0), 0);

   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clSetCommandQueueProperty(queue, out_of_order, CL_FALSE, NULL));
   EQ(read_int(buffer, 1), 5);
}

CASE(svm_migrates_within_its_allocations)
{
   int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 16, 0);
   const void *pointers[] = {shared, shared + 2};
   cl_event migrated;
   shared[2] = 42;
   OK(clEnqueueSVMMigrateMem(queue, 2, pointers, NULL, 0, NO_EVENTS));
   OK(clEnqueueSVMMigrateMem(queue, 2, pointers, SIZES(0, 8), CL_MIGRATE_MEM_OBJECT_HOST, 0, NULL,
                             &migrated));
   OK(clWaitForEvents(1, &migrated));
   EQ(INFO(cl_uint, clGetEventInfo, migrated, CL_EVENT_COMMAND_TYPE), CL_COMMAND_SVM_MIGRATE_MEM);
   EQ(shared[2], 42);

   EQ(clEnqueueSVMMigrateMem(queue, 2, pointers, SIZES(0, 9), 0, NO_EVENTS), CL_INVALID_VALUE);
   EQ(clEnqueueSVMMigrateMem(queue, 0, pointers, NULL, 0, NO_EVENTS), CL_INVALID_VALUE);
   EQ(clEnqueueSVMMigrateMem(queue, 2, pointers, NULL, 4, NO_EVENTS), CL_INVALID_VALUE);
   pointers[1] = NULL;
   EQ(clEnqueueSVMMigrateMem(queue, 2, pointers, NULL, 0, NO_EVENTS), CL_INVALID_VALUE);
}
