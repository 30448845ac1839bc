/* Runs launches on any OpenCL library, for peer.rs.
 *
 * It is a program of its own so that the library meets neither Mesa nor another LLVM. It talks
 * through the socket that is its standard input, in numbers of 64 bits and in strings of bytes that
 * follow their lengths. A failure is a message on standard error, and the end of the process.
 */

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl_icd.h>
#include <dlfcn.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>

enum arg_kind { ARG_VALUE, ARG_LOCAL, ARG_SAMPLER, ARG_BUFFER, ARG_IMAGE };

struct object {
   cl_mem mem;
   char *bytes;
   size_t size;
   /* Zero for a buffer. */
   size_t region[3];
};

static FILE *in, *out;
static const cl_icd_dispatch *cl;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_int code;

static void
check(cl_int result, const char *call)
{
   if (result != CL_SUCCESS) {
      fprintf(stderr, "%s failed with %d\n", call, result);
      _Exit(1);
   }
}

static void *
check_made(void *made, const char *call)
{
   check(code, call);
   return made;
}

#define CALL(function, ...) check(cl->function(__VA_ARGS__), #function)
#define MAKE(function, ...) check_made(cl->function(__VA_ARGS__, &code), #function)

static uint64_t
read_number(void)
{
   uint64_t number;
   if (fread(&number, sizeof(number), 1, in) != 1)
      _Exit(0);
   return number;
}

/* With a NUL after them. */
static char *
read_bytes(size_t *size)
{
   const size_t length = read_number();
   char *bytes = calloc(length + 1, 1);
   if (!bytes || fread(bytes, 1, length, in) != length)
      _Exit(1);
   if (size)
      *size = length;
   return bytes;
}

static void
read_sizes(size_t sizes[3])
{
   for (unsigned axis = 0; axis < 3; axis++)
      sizes[axis] = read_number();
}

static void
open_library(const char *path)
{
   void *library = dlopen(path, RTLD_NOW);
   void *(*find)(const char *) = library ? dlsym(library, "clGetExtensionFunctionAddress") : NULL;
   cl_int (*list)(cl_uint, cl_platform_id *, cl_uint *) =
      find ? find("clIcdGetPlatformIDsKHR") : NULL;
   if (!list) {
      fprintf(stderr, "%s\n", find ? "it is no installable client driver" : dlerror());
      _Exit(1);
   }

   cl_platform_id platform;
   check(list(1, &platform, NULL), "clIcdGetPlatformIDsKHR");
   cl = *(const cl_icd_dispatch **)platform;
   CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
   context = MAKE(clCreateContext, NULL, 1, &device, NULL, NULL);
   queue = MAKE(clCreateCommandQueue, context, device, 0);
}

static cl_program
build(void)
{
   const cl_bool is_source = read_number();
   size_t size;
   char *text = read_bytes(&size);
   char *options = read_bytes(NULL);
   if (!is_source && !cl->clCreateProgramWithIL)
      check(CL_INVALID_OPERATION, "clCreateProgramWithIL");
   cl_program program =
      is_source ? MAKE(clCreateProgramWithSource, context, 1, (const char **)&text, &size)
                : MAKE(clCreateProgramWithIL, context, text, size);

   const cl_int result = cl->clBuildProgram(program, 1, &device, options, NULL, NULL);
   if (result != CL_SUCCESS) {
      CALL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, 0, NULL, &size);
      char *log = malloc(size);
      CALL(clGetProgramBuildInfo, program, device, CL_PROGRAM_BUILD_LOG, size, log, NULL);
      fputs(log, stderr);
   }
   check(result, "clBuildProgram");
   free(text);
   free(options);
   return program;
}

/* A program is built when its number first comes, and numbers count up. */
static cl_program
read_program(void)
{
   static cl_program *programs;
   static size_t count;
   const size_t number = read_number();
   if (number == count) {
      programs = realloc(programs, ++count * sizeof(*programs));
      programs[number] = build();
   }
   return programs[number];
}

/* An image over `parent` if that is not null, and else one that starts as `pixels`. */
static cl_mem
read_image(cl_mem parent, void *pixels, size_t region[3])
{
   const cl_mem_flags flags = read_number() | (parent ? 0 : CL_MEM_COPY_HOST_PTR);
   cl_image_format format;
   format.image_channel_order = read_number();
   format.image_channel_data_type = read_number();
   cl_image_desc desc = {.image_type = read_number()};
   desc.image_row_pitch = read_number();
   read_sizes(region);
   desc.image_width = region[0];
   desc.image_height = region[1];
   desc.image_depth = desc.image_array_size = region[2];
   desc.buffer = parent;
   if (desc.image_type == CL_MEM_OBJECT_IMAGE1D_ARRAY) {
      region[1] = region[2];
      region[2] = 1;
   }
   return MAKE(clCreateImage, context, flags, &format, &desc, pixels);
}

static struct object
read_object(void)
{
   struct object object = {0};
   object.bytes = read_bytes(&object.size);
   if (read_number())
      object.mem = read_image(NULL, object.bytes, object.region);
   else
      object.mem = MAKE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, object.size, object.bytes);
   return object;
}

/* Gives a reference to an object, or to the rest of it from an offset. */
static cl_mem
read_part(const struct object *objects)
{
   const struct object *object = &objects[read_number()];
   const size_t offset = read_number();
   if (!offset) {
      CALL(clRetainMemObject, object->mem);
      return object->mem;
   }
   const cl_buffer_region region = {offset, object->size - offset};
   return MAKE(clCreateSubBuffer, object->mem, 0, CL_BUFFER_CREATE_TYPE_REGION, &region);
}

/* What has to outlive the launch. */
struct held {
   cl_mem mem;
   cl_sampler sampler;
};

static struct held
read_arg(cl_kernel kernel, cl_uint index, const struct object *objects)
{
   struct held held = {0};
   const enum arg_kind kind = read_number();
   if (kind == ARG_VALUE) {
      size_t size;
      char *bytes = read_bytes(&size);
      CALL(clSetKernelArg, kernel, index, size ? size : sizeof(cl_mem), size ? bytes : NULL);
      free(bytes);
   } else if (kind == ARG_LOCAL) {
      CALL(clSetKernelArg, kernel, index, read_number(), NULL);
   } else if (kind == ARG_SAMPLER) {
      size_t modes[3];
      read_sizes(modes);
      held.sampler = MAKE(clCreateSampler, context, modes[0], modes[1], modes[2]);
      CALL(clSetKernelArg, kernel, index, sizeof(held.sampler), &held.sampler);
   } else {
      held.mem = read_part(objects);
      if (kind == ARG_IMAGE) {
         cl_mem parent = held.mem;
         held.mem = read_image(parent, NULL, (size_t[3]){0});
         CALL(clReleaseMemObject, parent);
      }
      CALL(clSetKernelArg, kernel, index, sizeof(held.mem), &held.mem);
   }
   return held;
}

static void
send_back(const struct object *object)
{
   if (object->region[0]) {
      CALL(clEnqueueReadImage, queue, object->mem, CL_TRUE, (size_t[3]){0}, object->region, 0, 0,
           object->bytes, 0, NULL, NULL);
   } else {
      CALL(clEnqueueReadBuffer, queue, object->mem, CL_TRUE, 0, object->size, object->bytes, 0,
           NULL, NULL);
   }
   fwrite(object->bytes, 1, object->size, out);
}

static void
run_launch(void)
{
   cl_program program = read_program();
   char *name = read_bytes(NULL);
   cl_kernel kernel = MAKE(clCreateKernel, program, name);

   const size_t num_objects = read_number();
   struct object *objects = calloc(num_objects, sizeof(*objects));
   for (size_t i = 0; i < num_objects; i++)
      objects[i] = read_object();
   const size_t num_args = read_number();
   struct held *held = calloc(num_args, sizeof(*held));
   for (size_t i = 0; i < num_args; i++)
      held[i] = read_arg(kernel, i, objects);

   const cl_uint dimensions = read_number();
   size_t offset[3], global[3], local[3];
   read_sizes(offset);
   read_sizes(global);
   read_sizes(local);
   CALL(clEnqueueNDRangeKernel, queue, kernel, dimensions, offset, global, local, 0, NULL, NULL);
   CALL(clFinish, queue);

   for (size_t count = read_number(); count; count--)
      send_back(&objects[read_number()]);
   fflush(out);

   for (size_t i = 0; i < num_args; i++) {
      if (held[i].mem)
         CALL(clReleaseMemObject, held[i].mem);
      if (held[i].sampler)
         CALL(clReleaseSampler, held[i].sampler);
   }
   for (size_t i = 0; i < num_objects; i++) {
      CALL(clReleaseMemObject, objects[i].mem);
      free(objects[i].bytes);
   }
   CALL(clReleaseKernel, kernel);
   free(held);
   free(objects);
   free(name);
}

int
main(int argc, char **argv)
{
   prctl(PR_SET_PDEATHSIG, SIGKILL);
   in = fdopen(0, "r");
   out = fdopen(0, "w");
   open_library(argv[1]);
   for (;;)
      run_launch();
}
