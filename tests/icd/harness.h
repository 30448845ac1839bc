/* A test program lists its cases when run with no argument, and runs the one that it is given.
 *
 * The runner finds every C file in this directory, and reads these macros, which must start a line:
 *
 *    CASE(name) { ... }
 *       A test, in a process and a working directory of its own.
 *    RUN_ON("llvmpipe", "zink,llvmpipe")
 *       Runs each case of the file with each of these values of RUSTICL_ENABLE.
 *    RUN_AS("discrete", "llvmpipe", "TREFOIL_LAYERS=fault,validate", "TREFOIL_FAULT=hide=uma")
 *       Runs each case in a named configuration: its drivers, then other variables. With the
 *       validate layer, anything on standard error fails the case.
 *    ALSO_AS("avx", "llvmpipe", "GALLIUM_OVERRIDE_CPU_CAPS=avx")
 *       One more configuration, for the next case alone.
 *
 * A file with neither RUN_ON nor RUN_AS runs on llvmpipe and on zink.
 */
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_0_APIS
#define CL_USE_DEPRECATED_OPENCL_1_1_APIS
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <CL/cl_ext.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define RUN_ON(...)
#define RUN_AS(name, drivers, ...)
#define ALSO_AS(name, drivers, ...)

/* Ends a case that the device cannot run. `expected_on` names the drivers or configurations that
 * are known to be unable, separated by spaces. On any other, the runner fails the case.
 */
#define SKIP_UNLESS(condition, expected_on)                                                        \
   do {                                                                                            \
      if (!(condition)) {                                                                          \
         printf("needs %s; expected on: %s\n", #condition, expected_on);                           \
         exit(77);                                                                                 \
      }                                                                                            \
   } while (0)

#define FAIL(format, ...) (fprintf(stderr, "line %d: " format "\n", __LINE__, __VA_ARGS__), exit(1))
#define COMPARE(complain, actual, expected)                                                        \
   do {                                                                                            \
      const long long actual_ = (actual), expected_ = (expected);                                  \
      if (actual_ != expected_)                                                                    \
         complain("%s is %lld, not %lld (%s)", #actual, actual_, expected_, reason);               \
   } while (0)

/* On a driver that computes nothing, only a call that fails ends the case. */
#ifdef IGNORE_VALUES
#define WRONG_VALUE(...) (void)0
#else
#define WRONG_VALUE FAIL
#endif

#define OK(call) COMPARE(FAIL, call, CL_SUCCESS)
#define EQ(actual, expected) COMPARE(WRONG_VALUE, actual, expected)
#define CHECK(condition) ((condition) ? (void)0 : WRONG_VALUE("%s is false", #condition))
#define HAS(text, part)                                                                            \
   (strstr(text, part) ? (void)0 : WRONG_VALUE("\"%s\" lacks \"%s\"", text, part))

/* For calls that end with errcode_ret, which these add. */
#define CREATE(function, ...)                                                                      \
   ({                                                                                              \
      cl_int code_;                                                                                \
      __auto_type made_ = function(__VA_ARGS__, &code_);                                           \
      OK(code_);                                                                                   \
      made_;                                                                                       \
   })
#define REFUSED(code, function, ...)                                                               \
   ({                                                                                              \
      cl_int code_;                                                                                \
      CHECK(!function(__VA_ARGS__, &code_));                                                       \
      EQ(code_, code);                                                                             \
   })

#define INFO(type, function, ...)                                                                  \
   ({                                                                                              \
      type value_;                                                                                 \
      OK(function(__VA_ARGS__, sizeof(value_), &value_, NULL));                                    \
      value_;                                                                                      \
   })
#define ARG(kernel, index, value)                                                                  \
   ({                                                                                              \
      __auto_type value_ = (value);                                                                \
      OK(clSetKernelArg(kernel, index, sizeof(value_), &value_));                                  \
   })
#define FUNCTION(name) ((typeof(&name))clGetExtensionFunctionAddressForPlatform(platform, #name))
#define SIZES(...) ((const size_t[]){__VA_ARGS__})
#define SOURCE(...) #__VA_ARGS__
#define NO_EVENTS 0, NULL, NULL

static cl_platform_id platform;
static cl_device_id devices[2];
static cl_context context;
static cl_command_queue queue;
/* The last message to the context's callback. */
static char reason[1024];

static struct {
   const char *name;
   void (*run)(void);
   int sets_itself_up;
} cases[256];
static unsigned num_cases;

#define CASE(name) ADD_CASE(name, 0)
/* A case that starts before OpenCL has been used, and calls set_up itself. */
#define BARE_CASE(name) ADD_CASE(name, 1)
#define ADD_CASE(name, bare)                                                                       \
   static void name(void);                                                                         \
   __attribute__((constructor)) static void add_##name(void)                                       \
   {                                                                                               \
      cases[num_cases++] = (typeof(cases[0])){#name, name, bare};                                  \
   }                                                                                               \
   static void name(void)

static inline int
device_lists(cl_device_info param_name, const char *name)
{
   cl_name_version list[256];
   size_t size;
   OK(clGetDeviceInfo(devices[0], param_name, sizeof(list), list, &size));
   for (size_t i = 0; i < size / sizeof(*list); i++) {
      if (!strcmp(list[i].name, name))
         return 1;
   }
   return 0;
}

static inline int
has_extension(const char *name)
{
   return device_lists(CL_DEVICE_EXTENSIONS_WITH_VERSION, name);
}

/* For the macros of OpenCL C 3.0. */
static inline int
has_feature(const char *name)
{
   return device_lists(CL_DEVICE_OPENCL_C_FEATURES, name);
}

static inline cl_program
build(const char *source, const char *options)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   OK(clBuildProgram(program, 0, NULL, options, NULL, NULL));
   return program;
}

/* The program's kernel `k`, which then keeps the program alive. */
static inline cl_kernel
kernel_of(cl_program program)
{
   cl_kernel kernel = CREATE(clCreateKernel, program, "k");
   OK(clReleaseProgram(program));
   return kernel;
}

static inline cl_kernel
kernel(const char *source)
{
   return kernel_of(build(source, ""));
}

static inline cl_kernel
kernel_3_0(const char *source)
{
   return kernel_of(build(source, "-cl-std=CL3.0"));
}

static inline cl_mem
zeroed(size_t size)
{
   void *zeros = calloc(size, 1);
   cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, size, zeros);
   free(zeros);
   return buffer;
}

static inline void
launch(cl_kernel kernel, size_t global_size)
{
   OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global_size, NULL, NO_EVENTS));
}

static inline int
read_int(cl_mem buffer, size_t index)
{
   int value;
   OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, index * sizeof(value), sizeof(value), &value,
                          NO_EVENTS));
   return value;
}

/* Runs one work-item of a kernel whose first argument is `global int *`, and returns what it
 * stores there.
 */
static inline int
result_of(cl_kernel kernel)
{
   cl_mem out = zeroed(sizeof(int));
   ARG(kernel, 0, out);
   launch(kernel, 1);
   return read_int(out, 0);
}

/* The same for many work-items, with a buffer that has two dwords for each. */
static inline int
result_of_groups(cl_kernel kernel, size_t global_size, size_t local_size)
{
   cl_mem out = zeroed(2 * (global_size + 1) * sizeof(int));
   ARG(kernel, 0, out);
   OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global_size, &local_size, NO_EVENTS));
   return read_int(out, 0);
}

static inline cl_int
status(cl_event event)
{
   return INFO(cl_int, clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS);
}

/* Fails unless the context still builds and runs a kernel. */
static inline void
check_usable(void)
{
   EQ(result_of(kernel("kernel void k(global int *o) { *o = 42; }")), 42);
}

/* The same numbers on every run, from 0 to below `bound`. */
static inline size_t
pick(size_t bound)
{
   static _Thread_local cl_ulong state;
   state = state * 6364136223846793005 + 1442695040888963407;
   return (state >> 33) % bound;
}

static void CL_CALLBACK
remember(const char *message, const void *, size_t, void *)
{
   snprintf(reason, sizeof(reason), "%s", message);
}

static void
set_up(void)
{
   cl_uint count;
   OK(clGetPlatformIDs(1, &platform, NULL));
   OK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 2, devices, &count));
   context = CREATE(clCreateContext, NULL, count, devices, remember, NULL);
   queue = CREATE(clCreateCommandQueue, context, devices[0], 0);
}

int
main(int argc, char **argv)
{
   for (unsigned i = 0; i < num_cases; i++) {
      if (argc < 2) {
         puts(cases[i].name);
      } else if (!strcmp(argv[1], cases[i].name)) {
         if (!cases[i].sets_itself_up)
            set_up();
         cases[i].run();
         return 0;
      }
   }
   return argc > 1;
}
