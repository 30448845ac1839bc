/* The RUSTICL_* variables that change how kernels are built and run. Each case runs with its
 * variable and without.
 */
#include "harness.h"

RUN_ON("llvmpipe")

static FILE *log_file;
static int own_stderr;

static void
start_logging(void)
{
   log_file = tmpfile();
   own_stderr = dup(STDERR_FILENO);
   CHECK(log_file && dup2(fileno(log_file), STDERR_FILENO) >= 0);
}

/* The number of lines with `text` that went to standard error since start_logging. */
static int
count_logged(const char *text)
{
   OK(clFinish(queue));
   CHECK(dup2(own_stderr, STDERR_FILENO) >= 0);
   rewind(log_file);
   int count = 0;
   for (char line[1024]; fgets(line, sizeof(line), log_file);)
      count += !!strstr(line, text);
   return count;
}

static void
set_up_with_trace(void)
{
   OK(setenv("TREFOIL_LAYERS", "trace", 1));
   set_up();
}

ALSO_AS("limited", "llvmpipe", "RUSTICL_MAX_WORK_GROUPS=2")
BARE_CASE(max_work_groups_splits_a_grid_and_keeps_its_ids)
{
   set_up_with_trace();
   cl_kernel k = kernel_3_0(SOURCE(kernel void k(global int *o) {
      o[get_global_linear_id()] = get_group_id(0) + 10 * get_group_id(1) + 100 * get_num_groups(0);
   }));
   int ids[3][10];
   cl_mem out = zeroed(sizeof(ids));
   ARG(k, 0, out);
   start_logging();
   OK(clEnqueueNDRangeKernel(queue, k, 2, SIZES(7, 7), SIZES(10, 3), SIZES(2, 1), NO_EVENTS));
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(ids), ids, NO_EVENTS));

   const int grids = count_logged("launch_grid");
   EQ(grids, getenv("RUSTICL_MAX_WORK_GROUPS") ? 3 * 2 : 1);
   for (int y = 0; y < 3; y++) {
      for (int x = 0; x < 10; x++)
         EQ(ids[y][x], x / 2 + 10 * y + 500);
   }
}

ALSO_AS("no_variants", "llvmpipe", "RUSTICL_DEBUG=no_variants")
BARE_CASE(no_variants_keeps_one_shader_for_every_local_size)
{
   set_up_with_trace();
   cl_kernel k = kernel(SOURCE(kernel void k(global int *o) {
      if (get_global_id(0) == 0)
         *o += get_local_size(0);
   }));
   cl_mem sum = zeroed(4);
   ARG(k, 0, sum);
   start_logging();
   for (size_t local = 16; local <= 64; local *= 2)
      OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(1 << 16), &local, NO_EVENTS));
   const int result = read_int(sum, 0);

   const int shaders = count_logged("create_compute_state");
   CHECK(getenv("RUSTICL_DEBUG") ? shaders == 1 : shaders >= 3);
   EQ(result, 16 + 32 + 64);
}

ALSO_AS("zink", "zink")
ALSO_AS("perf", "zink", "RUSTICL_DEBUG=perf")
ALSO_AS("perfspam", "zink", "RUSTICL_DEBUG=perfspam")
CASE(perf_names_a_slow_path_once_and_perfspam_each_time)
{
   const cl_image_format format = {CL_R, CL_SIGNED_INT32};
   cl_mem image = CREATE(clCreateImage2D, context, 0, &format, 1, 1, 0, NULL);
   cl_mem buffer = zeroed(4);
   start_logging();
   for (int i = 0; i < 3; i++) {
      OK(clEnqueueCopyBufferToImage(queue, buffer, image, 0, SIZES(0, 0, 0), SIZES(1, 1, 1),
                                    NO_EVENTS));
   }
   const int lines = count_logged("slow path: a copy between a buffer and an image");
   const char *flag = getenv("RUSTICL_DEBUG");
   EQ(lines, !flag ? 0 : !strcmp(flag, "perf") ? 1 : 3);
}

ALSO_AS("allowed", "llvmpipe", "RUSTICL_DEBUG=allow_invalid_spirv")
CASE(allow_invalid_spirv_builds_what_the_validator_refuses)
{
   /* `kernel void k(global int *o) { *o = 7; }`, which declares its void type twice. */
   /* clang-format off */
   static const cl_uint module[] = {
      0x07230203, 0x00010000, 0, 10, 0,
      0x00020011, 4, 0x00020011, 6,    /* OpCapability Addresses, Kernel */
      0x0003000e, 2, 2,                /* OpMemoryModel Physical64 OpenCL */
      0x0004000f, 6, 6, 'k',           /* OpEntryPoint Kernel %6 "k" */
      0x00020013, 1, 0x00020013, 9,    /* %1 = void, %9 = void */
      0x00040015, 2, 32, 0,            /* %2 = uint */
      0x00040020, 3, 5, 2,             /* %3 = global uint * */
      0x00040021, 4, 1, 3,             /* %4 = void (%3) */
      0x0004002b, 2, 5, 7,             /* %5 = OpConstant 7 */
      0x00050036, 1, 6, 0, 4,          /* %6 = OpFunction */
      0x00030037, 3, 7, 0x000200f8, 8, /* %7 = OpFunctionParameter, OpLabel */
      0x0003003e, 7, 5,                /* OpStore %7 %5 */
      0x000100fd, 0x00010038,          /* OpReturn, OpFunctionEnd */
   };
   /* clang-format on */
   cl_program program = CREATE(clCreateProgramWithIL, context, module, sizeof(module));
   const cl_int code = clBuildProgram(program, 0, NULL, "", NULL, NULL);
   if (getenv("RUSTICL_DEBUG")) {
      OK(code);
      EQ(result_of(kernel_of(program)), 7);
   } else {
      EQ(code, CL_BUILD_PROGRAM_FAILURE);
      HAS(reason, "Duplicate");
   }
}
