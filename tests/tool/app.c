/* Applications to capture. */
#include "../icd/harness.h"

static cl_mem
counting(size_t count)
{
   float *values = malloc(count * sizeof(*values));
   for (size_t i = 0; i < count; i++)
      values[i] = i;
   return CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, count * sizeof(*values), values);
}

static cl_mem
picture(void *pixels)
{
   const cl_image_format format = {CL_RGBA, CL_UNORM_INT8};
   const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, .image_width = 8, .image_height = 8};
   return CREATE(clCreateImage, context, pixels ? CL_MEM_COPY_HOST_PTR : 0, &format, &desc, pixels);
}

/* Only launch 2345 has depth. */
CASE(thousands)
{
   cl_program program =
      build("kernel void step(global float *v, float by) { v[get_global_id(0)] += by; }\n"
            "kernel void k(global float *v, float by) { v[get_global_linear_id()] *= by; }",
            "-cl-std=CL3.0");
   cl_kernel step = CREATE(clCreateKernel, program, "step");
   cl_kernel scale = kernel_of(program);
   cl_mem values = counting(4096);
   for (int number = 1; number <= 3000; number++) {
      cl_kernel k = number == 2345 ? scale : step;
      ARG(k, 0, values);
      ARG(k, 1, 2.0f + number % 7);
      if (k == scale)
         OK(clEnqueueNDRangeKernel(queue, k, 3, NULL, SIZES(32, 16, 4), SIZES(4, 2, 2), NO_EVENTS));
      else
         launch(k, 64);
   }
   float results[4096];
   OK(clEnqueueReadBuffer(queue, values, CL_TRUE, 0, sizeof(results), results, NO_EVENTS));
}

CASE(awkward_name)
{
   cl_program program =
      build(SOURCE(kernel void k(global float *v) __asm__("é\"<b>&\\ %s */ ?" "?/");
                   kernel void k(global float *v) { v[get_global_id(2)] += 1; }), "");
   cl_kernel k = CREATE(clCreateKernel, program, "é\"<b>&\\ %s */ ?" "?/");
   ARG(k, 0, counting(2));
   OK(clEnqueueNDRangeKernel(queue, k, 3, NULL, SIZES(1, 1, 2), SIZES(1, 1, 2), NO_EVENTS));
   OK(clFinish(queue));
}

/* One use of each kind of record and of argument. */
CASE(everything)
{
   cl_uint pixels[64];
   for (int i = 0; i < 64; i++)
      pixels[i] = i * 0x04030201u;
   cl_kernel k = kernel(
      "typedef struct { char tag; float weight; } item;"
      "kernel void k(image2d_t in, sampler_t s, write_only image2d_t out, global item *items,"
      "              local float *l, float2 shift, global int *none) {"
      "   int2 at = (int2)(get_global_id(0), get_global_id(1));"
      "   float4 colour = read_imagef(in, s, (convert_float2(at) + shift) / 8);"
      "   write_imagef(out, at, colour);"
      "   l[get_local_id(0)] = colour.x; barrier(CLK_LOCAL_MEM_FENCE);"
      "   if (!at.y) items[at.x].weight += l[3 - get_local_id(0)] + !none; }");
   cl_mem whole = counting(64);
   cl_mem out = picture(NULL);
   OK(clEnqueueFillBuffer(queue, whole, &(float){2.5f}, 4, 128, 16, NO_EVENTS));
   OK(clEnqueueCopyBufferRect(queue, whole, whole, SIZES(4, 0, 0), SIZES(148, 0, 0),
                              SIZES(4, 2, 1), 16, 0, 16, 0, NO_EVENTS));
   float *mapped =
      CREATE(clEnqueueMapBuffer, queue, whole, CL_TRUE, CL_MAP_WRITE, 188, 4, NO_EVENTS);
   *mapped = -7;
   OK(clEnqueueUnmapMemObject(queue, whole, mapped, NO_EVENTS));
   OK(clEnqueueFillImage(queue, out, (float[4]){0}, SIZES(0, 0, 0), SIZES(8, 8, 1), NO_EVENTS));

   ARG(k, 0, picture(pixels));
   ARG(k, 1, CREATE(clCreateSampler, context, CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT,
                    CL_FILTER_NEAREST));
   ARG(k, 2, out);
   ARG(k, 3, CREATE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                    &(cl_buffer_region){128, 64}));
   OK(clSetKernelArg(k, 4, 16, NULL));
   ARG(k, 5, ((cl_float2){{3.5f, 0.5f}}));
   ARG(k, 6, (cl_mem)NULL);
   OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, SIZES(8, 8), SIZES(4, 1), NO_EVENTS));
   OK(clEnqueueReadImage(queue, out, CL_TRUE, SIZES(1, 1, 0), SIZES(7, 7, 1), 32, 0, pixels,
                         NO_EVENTS));
   OK(clEnqueueReadBuffer(queue, whole, CL_TRUE, 0, 256, pixels, NO_EVENTS));
   OK(clReleaseMemObject(out));

   int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0);
   k = kernel_of(build("global int calls;"
                       "kernel void k(global int *p) { p[1] = p[0] + ++calls; }",
                       "-cl-std=CL3.0"));
   OK(clSetKernelArgSVMPointer(k, 0, shared + 4));
   for (int round = 0; round < 2; round++) {
      shared[4] = 10 * round;
      launch(k, 1);
      OK(clFinish(queue));
   }
   EQ(shared[5], 12);
}

CASE(extensions)
{
   float *sum = CREATE(FUNCTION(clDeviceMemAllocINTEL), context, devices[0], NULL, 64, 0), result;
   OK(FUNCTION(clEnqueueMemFillINTEL)(queue, sum, &(float){1}, 4, 64, NO_EVENTS));
   const cl_semaphore_properties_khr binary[] = {CL_SEMAPHORE_TYPE_KHR, CL_SEMAPHORE_TYPE_BINARY_KHR, 0};
   cl_semaphore_khr filled = CREATE(FUNCTION(clCreateSemaphoreWithPropertiesKHR), context, binary);
   OK(FUNCTION(clEnqueueSignalSemaphoresKHR)(queue, 1, &filled, NULL, NO_EVENTS));
   queue = CREATE(clCreateCommandQueue, context, devices[0], 0);
   OK(FUNCTION(clEnqueueWaitSemaphoresKHR)(queue, 1, &filled, NULL, NO_EVENTS));

   cl_kernel add = kernel_of(build("kernel void k(global atomic_float *p, local int *none)"
                                   "{ atomic_fetch_add(p, 0.5f); }", "-cl-std=CL3.1"));
   OK(FUNCTION(clSetKernelArgMemPointerINTEL)(add, 0, sum + 2));
   OK(clSetKernelArg(add, 1, 0, NULL));
   launch(add, 100);
   OK(FUNCTION(clEnqueueMemcpyINTEL)(queue, CL_TRUE, &result, sum + 2, 4, NO_EVENTS));
   EQ(result, 51);
   result_of(kernel("kernel void k(global int *o) { *o = clock_read_device(); }"));
}

CASE(pointers)
{
   cl_kernel follow =
      kernel("kernel void k(global int *out, global ulong *list) { *out = *(global int *)*list; }");
   int *shared = clSVMAlloc(context, CL_MEM_READ_WRITE, 4, 0);
   *shared = 20;
   cl_mem out = zeroed(4);
   cl_mem list = zeroed(8);
   OK(clEnqueueWriteBuffer(queue, list, CL_TRUE, 0, 8, &shared, NO_EVENTS));
   ARG(follow, 0, out);
   ARG(follow, 1, list);
   launch(follow, 1);
   cl_kernel twice = kernel("kernel void k(global int *p) { *p *= 2; }");
   ARG(twice, 0, out);
   launch(twice, 1);
   EQ(read_int(out, 0), 40);
   fwrite(&shared, sizeof(shared), 1, fopen("address", "w"));
}

CASE(crash)
{
   cl_kernel k = kernel("kernel void k(global int *p, global int *q) { *q = ++*p; }");
   cl_mem counter = zeroed(4);
   ARG(k, 0, counter);
   for (int number = 1; number <= 1000; number++) {
      ARG(k, 1, number == 777 ? NULL : counter);
      launch(k, 1);
   }
   OK(clFinish(queue));
}

/* The order of the work-groups decides the result, and so does the depth of a block. */
CASE(race)
{
   cl_kernel k = kernel("kernel void k(global int *out, global int *next) {"
                        "   out[atomic_inc(next)] = get_group_id(0) + 1; }");
   ARG(k, 0, zeroed(256));
   ARG(k, 1, zeroed(4));
   OK(clEnqueueNDRangeKernel(queue, k, 3, NULL, SIZES(32, 1, 2), SIZES(1, 1, 2), NO_EVENTS));
   OK(clFinish(queue));
}

static void
run_on_numbers(const char *source)
{
   cl_kernel k = kernel(source);
   ARG(k, 0, zeroed(256 * sizeof(float)));
   ARG(k, 1, counting(256));
   launch(k, 256);
   OK(clFinish(queue));
}

/* Each operation's result goes through a loop, a branch and much else before it is stored. */
#define FORMULA(last)                                                                              \
   "kernel void k(global int *out, global const float *in) {"                                      \
   "   int id = get_global_id(0), sum = 0;"                                                        \
   "   for (int i = 0; i < 3 + id % 4; i++) {"                                                     \
   "      float x = in[(id + 7 * i) & 255];"                                                       \
   "      int n = (int)(x * in[i + 3]) - 300;"                                                     \
   "      if (n & 4)"                                                                              \
   "         sum = sum * 31 + (n >> (i + 1));"                                                     \
   "      else"                                                                                    \
   "         sum ^= (ulong)(n + sum) / (ulong)(id + 2);"                                           \
   "   }"                                                                                          \
   "   out[id] = sum + " last "; }"

CASE(formula)
{
   run_on_numbers(FORMULA("id"));
}

CASE(formula_by_zero)
{
   run_on_numbers(FORMULA("isnan(0.0f / in[id & 1])"));
}

CASE(to_half)
{
   run_on_numbers("kernel void k(global half *out, global const float *in) {"
                  "   vstore_half_rte(in[get_global_id(0)], get_global_id(0), out); }");
}

CASE(memories)
{
   cl_kernel k = kernel("kernel void k(global int *out, global const int4 *in) {"
                        "   local int shared[16], total; int id = get_local_id(0), own[9];"
                        "   int4 v = in[get_global_id(0)];"
                        "   for (int i = 0; i < 9 + (v.x & 1); i++) own[i] = v.y * i + v.w;"
                        "   shared[id] = own[id % 9]; if (!id) total = 5;"
                        "   barrier(CLK_LOCAL_MEM_FENCE);"
                        "   atomic_add(&total, id); atomic_cmpxchg(&out[get_global_id(0)], 0, v.z);"
                        "   barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"
                        "   int sum = shared[id ^ 1] + total + out[get_global_id(0)];"
                        "   out[get_global_id(0)] = (sum | INT_MIN) >> id; }");
   ARG(k, 0, zeroed(32 * sizeof(int)));
   ARG(k, 1, counting(128));
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(32), SIZES(16), NO_EVENTS));
   OK(clFinish(queue));
}

/* A driver that fuses the product leaves its rounding error, and one that does not leaves zero. */
CASE(cancellation)
{
   run_on_numbers("kernel void k(global float *out, global const float *in) {"
                  "   float x = in[get_global_id(0)] / 7, y = exp(x / 9);"
                  "   volatile float rounded = x * y;"
                  "   out[get_global_id(0)] = mad(x, y, -rounded); }");
}

/* A compiler may give the fourth component any value, such as one that it has at hand. */
CASE(unset_component)
{
   run_on_numbers("kernel void k(global float *out, global const float *in) {"
                  "   float4 colour; float x = in[get_global_id(0)];"
                  "   colour.x = x; colour.y = 2 * x; colour.z = 3 * x;"
                  "   out[get_global_id(0)] = colour[get_global_id(0) % 4]; }");
}

/* 16 MiB that do not compress. */
CASE(noise)
{
   enum { COUNT = 4 << 20 };
   int *values = malloc(COUNT * sizeof(*values));
   for (int i = 0; i < COUNT; i++)
      values[i] = rand();
   cl_mem buffer = zeroed(COUNT * sizeof(*values));
   OK(clEnqueueWriteBuffer(queue, buffer, CL_TRUE, 0, COUNT * sizeof(*values), values, NO_EVENTS));
}

/* One of each transfer that a planted bug breaks, among launches that have no part in any. */
CASE(transfers)
{
   enum { ROW = 70000, SLICE = 3 * ROW };
   unsigned char *host = malloc(4 * SLICE), result[1024];
   for (int i = 0; i < 4 * SLICE; i++)
      host[i] = i % 251;
   const cl_image_format format = {CL_R, CL_UNSIGNED_INT8};
   const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE3D, 4, 4, 4};
   cl_mem volume = CREATE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &desc, host);
   cl_mem first = counting(256), second = counting(256), other = zeroed(256);
   cl_kernel k = kernel("kernel void k(global int *p) { p[get_global_id(0)]++; }");
   ARG(k, 0, other);

   launch(k, 64);
   OK(clEnqueueFillBuffer(queue, first, &(int){7}, 4, 16, 32, NO_EVENTS));
   launch(k, 64);
   OK(clEnqueueWriteBuffer(queue, second, CL_TRUE, 512, 8, host, NO_EVENTS));
   OK(clEnqueueCopyBuffer(queue, second, first, 513, 600, 7, NO_EVENTS));
   launch(k, 64);
   OK(clEnqueueWriteImage(queue, volume, CL_TRUE, SIZES(0, 0, 1), SIZES(2, 2, 2), ROW, SLICE, host,
                          NO_EVENTS));
   OK(clEnqueueReadImage(queue, volume, CL_TRUE, SIZES(0, 0, 0), SIZES(4, 4, 4), 0, 0, result,
                         NO_EVENTS));
   OK(clEnqueueReadBuffer(queue, first, CL_TRUE, 0, 1024, result, NO_EVENTS));
}

/* Launch 20 has work-groups as large as those before it, in another shape. */
CASE(shapes)
{
   cl_kernel k = kernel("kernel void k(global int *p) {"
                        "   p[get_local_id(1) * 8 + get_local_id(0)] += 1; }");
   ARG(k, 0, zeroed(256));
   for (int number = 1; number <= 30; number++) {
      const size_t *size = number == 20 ? SIZES(2, 4) : SIZES(4, 2);
      OK(clEnqueueNDRangeKernel(queue, k, 2, NULL, size, size, NO_EVENTS));
   }
   OK(clFinish(queue));
}

/* Each work-group takes the next place in a list. Another launch has only one right result. */
CASE(appending)
{
   cl_kernel append = kernel_3_0("kernel void k(global int *list, global int *next) {"
                                 "   list[atomic_inc(next)] = get_global_linear_id(); }");
   cl_kernel count = kernel("kernel void k(global int *total) { atomic_inc(total); }");
   cl_mem list = zeroed(256), total = zeroed(4);
   ARG(append, 0, list);
   ARG(append, 1, zeroed(4));
   ARG(count, 0, total);
   OK(clEnqueueNDRangeKernel(queue, append, 2, NULL, SIZES(8, 8), SIZES(1, 1), NO_EVENTS));
   OK(clEnqueueNDRangeKernel(queue, count, 3, NULL, SIZES(8, 1, 2), SIZES(1, 1, 2), NO_EVENTS));
   read_int(list, 4);
   EQ(read_int(total, 0), 16);
}

CASE(endless)
{
   cl_kernel k = kernel("kernel void k(volatile global int *p) { while (!*p); }");
   ARG(k, 0, zeroed(4));
   launch(k, 1);
   OK(clFinish(queue));
}

/* Runs the statements in the variable KERNEL, in work-groups that have depth. */
CASE(statements)
{
   char source[1024];
   snprintf(source, sizeof(source),
            "kernel void k(global int *out, global const int *in) {"
            "   local int tile[64];"
            "   int i = get_global_linear_id(), l = get_local_linear_id();"
            "   %s }",
            getenv("KERNEL"));
   cl_kernel k = kernel_3_0(source);
   ARG(k, 0, zeroed(256 * sizeof(int)));
   ARG(k, 1, counting(256));
   OK(clEnqueueNDRangeKernel(queue, k, 3, NULL, SIZES(128, 1, 2), SIZES(32, 1, 2), NO_EVENTS));
   OK(clFinish(queue));
}

/* The slice pitch is no multiple of the row pitch. */
CASE(odd_pitches)
{
   unsigned char host[256];
   for (int i = 0; i < 256; i++)
      host[i] = i;
   const cl_image_format format = {CL_R, CL_UNSIGNED_INT16};
   const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE3D, 4, 4, 4};
   cl_mem volume = CREATE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &desc, host);
   OK(clEnqueueWriteImage(queue, volume, CL_TRUE, SIZES(0, 0, 1), SIZES(2, 2, 2), 15, 94, host,
                          NO_EVENTS));
}

CASE(filtered)
{
   unsigned char pixels[8 * 8 * 4];
   for (size_t i = 0; i < sizeof(pixels); i++)
      pixels[i] = i;
   cl_kernel k = kernel("kernel void k(global float4 *out, read_only image2d_t in, sampler_t s) {"
                        "   *out = read_imagef(in, s, (float2)(1.25f, 2)); }");
   ARG(k, 0, zeroed(16));
   ARG(k, 1, picture(pixels));
   ARG(k, 2, CREATE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_CLAMP, CL_FILTER_LINEAR));
   launch(k, 1);
   OK(clFinish(queue));
}
