/* What OpenCL 3.1 adds, and version 2 of the interface to the loader. */
#include "harness.h"

/* The index of OpenCL 3.1's function in the dispatch table. Debian 12's table ends before it. */
#include <CL/cl_icd.h>
#define SUGGESTED_SIZE_SLOT (offsetof(cl_icd_dispatch, clSetContextDestructorCallback) / sizeof(void *) + 1)

static const char *const versions = SOURCE(kernel void k(global int *o) {
   *o = __OPENCL_VERSION__ * 1000 + __OPENCL_C_VERSION__;
});

static cl_int
try_to_build(const char *options)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, (const char **)&versions, NULL);
   return clBuildProgram(program, 0, NULL, options, NULL, NULL);
}

CASE(the_language_is_3_1_only_when_asked_for)
{
   EQ(INFO(cl_version, clGetPlatformInfo, platform, CL_PLATFORM_NUMERIC_VERSION), CL_MAKE_VERSION(3, 1, 0));
   EQ(INFO(cl_version, clGetDeviceInfo, devices[0], CL_DEVICE_NUMERIC_VERSION), CL_MAKE_VERSION(3, 1, 0));
   EQ(result_of(kernel(versions)), 310120);
   EQ(result_of(kernel_3_0(versions)), 310300);
   EQ(result_of(kernel_of(build(versions, "-cl-std=CL3.1"))), 310310);
   EQ(result_of(kernel("kernel void k(global int *o) { *o = CL_VERSION_3_1; }")), 310);
}

ALSO_AS("softpipe", "softpipe")
CASE(a_device_without_sub_groups_stays_at_3_0)
{
   const int has_all = has_extension("cl_khr_subgroup_rotate");
   EQ(INFO(cl_version, clGetDeviceInfo, devices[0], CL_DEVICE_NUMERIC_VERSION), CL_MAKE_VERSION(3, has_all, 0));
   EQ(try_to_build("-cl-std=CL3.1"), has_all ? CL_SUCCESS : CL_BUILD_PROGRAM_FAILURE);
}

static const char *const with_local = SOURCE(kernel void k(global int *o, local int *l) {
   if (*o)
      l[*o] = 1;
   barrier(CLK_LOCAL_MEM_FENCE);
   *o = *o ? l[1] : 42;
});

CASE(a_local_argument_may_be_empty)
{
   cl_kernel k = kernel(with_local);
   OK(clSetKernelArg(k, 1, 0, NULL));
   EQ(result_of(k), 42);
}

BARE_CASE(the_variable_holds_the_platform_back_too)
{
   setenv("RUSTICL_CL_VERSION", "3.0", 1);
   set_up();
   EQ(INFO(cl_version, clGetPlatformInfo, platform, CL_PLATFORM_NUMERIC_VERSION), CL_MAKE_VERSION(3, 0, 0));
   EQ(clSetKernelArg(kernel(with_local), 1, 0, NULL), CL_INVALID_ARG_SIZE);
   EQ(try_to_build("-cl-std=CL3.1"), CL_BUILD_PROGRAM_FAILURE);
}

CASE(the_table_suggests_a_local_size)
{
   const clGetKernelSuggestedLocalWorkSizeKHR_fn suggest = (*(void ***)queue)[SUGGESTED_SIZE_SLOT];
   size_t size = 0;
   cl_kernel k = kernel("kernel void k(int n) {}");
   EQ(suggest(queue, k, 1, NULL, SIZES(7), &size), CL_INVALID_KERNEL_ARGS);
   ARG(k, 0, 1);
   OK(suggest(queue, k, 1, NULL, SIZES(7), &size));
   CHECK(size == 1 || size == 7);
}

/* This does what a loader of version 2 does. The one that runs the test ignores the data. */
CASE(each_handle_has_the_loaders_data)
{
   void *(*const find)(cl_platform_id, const char *) =
      clGetExtensionFunctionAddressForPlatform(platform, "clIcdGetFunctionAddressForPlatformKHR");
   cl_int (*const set_data)(cl_platform_id, void *) = find(platform, "clIcdSetPlatformDispatchDataKHR");
   const cl_icd_dispatch *table = *(cl_icd_dispatch **)platform;
   EQ((uintptr_t)table->clGetPlatformIDs, (uintptr_t)0x4f50454e434c3331);
   EQ((uintptr_t)table->clUnloadCompiler, (uintptr_t)0x4f50454e434c3331);
   CHECK(find(platform, "clFinish") == table->clFinish && !find(platform, "clNothing"));
   OK(clUnloadCompiler());

   OK(set_data(platform, reason));
   void *const handles[] = {platform, devices[0], zeroed(4), kernel(versions)};
   for (int i = 0; i < 4; i++)
      CHECK(((void **)handles[i])[1] == reason);
}
