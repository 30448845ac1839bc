/* One launch and the results that it should have, on the first OpenCL device.
 *
 *    cc case.c -lOpenCL && ./a.out
 */
#define CL_TARGET_OPENCL_VERSION 210
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALL(call) check(call, #call)
#define MAKE(function, ...)                                      \
   ({                                                            \
      cl_int code;                                               \
      __auto_type made = function(__VA_ARGS__, &code);           \
      check(code, #function);                                    \
      made;                                                      \
   })
#define INFO(type, function, ...)                                \
   ({                                                            \
      type value;                                                \
      CALL(function(__VA_ARGS__, sizeof(value), &value, NULL));  \
      value;                                                     \
   })

static cl_device_id device;
static cl_context context;
static cl_command_queue queue;

static void
check(cl_int code, const char *call)
{
   if (code != CL_SUCCESS) {
      fprintf(stderr, "%s failed with %d\n", call, code);
      exit(2);
   }
}

static void
set_up(void)
{
   cl_platform_id platform;
   CALL(clGetPlatformIDs(1, &platform, NULL));
   CALL(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL));
   context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
   queue = MAKE(clCreateCommandQueue, context, device, 0);
}

static cl_kernel
build(cl_program program, const char *options, const char *name)
{
   if (clBuildProgram(program, 1, &device, options, NULL, NULL) != CL_SUCCESS) {
      size_t log_size;
      CALL(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &log_size));
      char *log = malloc(log_size);
      CALL(clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, log_size, log, NULL));
      fputs(log, stderr);
      free(log);
   }
   return MAKE(clCreateKernel, program, name);
}

static inline cl_mem
from(cl_mem buffer, size_t offset, size_t size)
{
   const cl_buffer_region region = {offset, size - offset};
   return MAKE(clCreateSubBuffer, buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

static inline cl_mem
image(cl_mem_flags flags, cl_mem_object_type type, cl_channel_order order, cl_channel_type channel,
      size_t width, size_t height, size_t depth, size_t row_pitch, cl_mem parent, void *pixels)
{
   const cl_image_format format = {order, channel};
   const cl_image_desc desc = {type, width, height, depth, depth, row_pitch, .buffer = parent};
   if (pixels)
      flags |= CL_MEM_COPY_HOST_PTR;
   return MAKE(clCreateImage, context, flags, &format, &desc, pixels);
}

/* One scalar of an element: 'f', 'i' or 'u', and how many steps it may be off by. */
struct field {
   size_t offset, size;
   char class;
   cl_ulong slack;
};

static cl_ulong
bits_of(const unsigned char *element, const struct field *field)
{
   union { cl_uchar b; cl_ushort h; cl_uint w; cl_ulong l; } value;
   memcpy(&value, element + field->offset, field->size);
   switch (field->size) {
   case 1: return value.b;
   case 2: return value.h;
   case 4: return value.w;
   default: return value.l;
   }
}

static int
is_near(cl_ulong a, cl_ulong b, const struct field *field)
{
   const cl_ulong sign = 1ull << (8 * field->size - 1);
   const cl_ulong magnitude = sign - 1;
   if (field->class == 'f') {
      const int fraction = field->size == 2 ? 10 : field->size == 4 ? 23 : 52;
      const cl_ulong infinity = magnitude >> fraction << fraction;
      const cl_ulong x = a & magnitude;
      const cl_ulong y = b & magnitude;
      if (x > infinity || y > infinity)
         return x > infinity && y > infinity;
      if (field->slack && field->size == 4 && !((x | y) >> fraction))
         return 1;
      return ((a ^ b) & sign ? x + y : x > y ? x - y : y - x) <= field->slack;
   }
   if (field->class == 'i') {
      a ^= sign;
      b ^= sign;
   }
   return (a > b ? a - b : b - a) <= field->slack;
}

static inline size_t
compare(const char *name, cl_mem object, const unsigned char *expected, size_t size,
        size_t stride, const struct field *fields)
{
   unsigned char *actual = malloc(size);
   const cl_mem_object_type type =
      INFO(cl_mem_object_type, clGetMemObjectInfo, object, CL_MEM_TYPE);
   if (type == CL_MEM_OBJECT_BUFFER) {
      CALL(clEnqueueReadBuffer(queue, object, CL_TRUE, 0, size, actual, 0, NULL, NULL));
   } else {
      const size_t width = INFO(size_t, clGetImageInfo, object, CL_IMAGE_WIDTH);
      const size_t height = INFO(size_t, clGetImageInfo, object, CL_IMAGE_HEIGHT);
      const size_t all_rows = size / stride / width;
      const size_t rows = height ? height : all_rows;
      const size_t origin[3] = {0};
      const size_t region[3] = {width, rows, all_rows / rows};
      CALL(clEnqueueReadImage(queue, object, CL_TRUE, origin, region, 0, 0, actual, 0, NULL, NULL));
   }

   size_t wrong = 0;
   for (size_t at = 0; at < size; at += stride) {
      for (const struct field *field = fields; field->size; field++) {
         if (at + field->offset + field->size > size)
            break;
         const unsigned long long a = bits_of(expected + at, field);
         const unsigned long long b = bits_of(actual + at, field);
         if (!is_near(a, b, field) && wrong++ < 10) {
            printf("%s, element %zu, component %td: expected %#llx, got %#llx\n", name,
                   at / stride, field - fields, a, b);
         }
      }
   }
   free(actual);
   return wrong;
}
