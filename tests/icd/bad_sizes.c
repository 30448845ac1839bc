/* Sizes, offsets, pitches and regions at every edge, judged by arithmetic that cannot overflow. */
#include "harness.h"

#define SIZE 4096
#define ROUNDS 4000

/* Exact for small values, and never small for large ones. */
typedef long double wide;

static char host[1 << 16];

/* Usually a number up to `small`, and otherwise one that overflows somewhere. */
static size_t
edgy(size_t small)
{
   static const size_t edges[] = {1ul << 31, 1ul << 32, 1ul << 33, 1ul << 60,
                                  1ul << 62, 1ul << 63, 0};
   return pick(8) ? pick(small + 1) : edges[pick(7)] + pick(3) - 1;
}

static void
expect(cl_int code, int is_valid, const char *call)
{
   if (code != (is_valid ? CL_SUCCESS : CL_INVALID_VALUE) || (!is_valid && !*reason))
      FAIL("%s gave %d for %s input (%s)", call, code, is_valid ? "valid" : "invalid", reason);
   *reason = 0;
}
#define EXPECT(is_valid, call) expect(call, is_valid, #call)

static cl_int
unmap(cl_mem mem, void *mapped, const cl_int *code)
{
   return mapped ? clEnqueueUnmapMemObject(queue, mem, mapped, NO_EVENTS) : *code;
}
#define MAP(function, mem, ...)                                                                    \
   ({                                                                                              \
      cl_int code_;                                                                                \
      unmap(mem, function(queue, mem, CL_TRUE, CL_MAP_WRITE, __VA_ARGS__, NO_EVENTS, &code_),      \
            &code_);                                                                               \
   })

/* A sub-buffer of SIZE bytes, with as many on each side that nothing may change. */
static cl_mem
fenced(cl_mem *whole)
{
   *whole = zeroed(3 * SIZE);
   memset(host, 0x55, sizeof(host));
   return CREATE(clCreateSubBuffer, *whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                 &(cl_buffer_region){SIZE, SIZE});
}

static void
check_fences(cl_mem whole)
{
   OK(clEnqueueReadBuffer(queue, whole, CL_TRUE, 0, 3 * SIZE, host, NO_EVENTS));
   for (size_t i = 0; i < SIZE; i++)
      EQ(host[i] | host[2 * SIZE + i], 0);
   CHECK(memchr(host + SIZE, 0x55, SIZE));
}

CASE(ranges_of_buffers)
{
   cl_mem whole;
   cl_mem buffer = fenced(&whole);
   cl_mem other = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, SIZE, host);
   for (int round = 0; round < ROUNDS; round++) {
      const size_t offset = edgy(SIZE) & -128;
      const size_t size = edgy(SIZE);
      const int fits = (wide)offset + size <= SIZE;
      EXPECT(fits, clEnqueueWriteBuffer(queue, buffer, CL_TRUE, offset, size, host, NO_EVENTS));
      EXPECT(fits, clEnqueueReadBuffer(queue, buffer, CL_TRUE, offset, size, host, NO_EVENTS));
      EXPECT(fits, clEnqueueFillBuffer(queue, buffer, "U", 1, offset, size, NO_EVENTS));
      EXPECT(fits, clEnqueueCopyBuffer(queue, buffer, other, offset, 0, size, NO_EVENTS));
      EXPECT(fits, clEnqueueCopyBuffer(queue, other, buffer, 0, offset, size, NO_EVENTS));
      EXPECT(fits && size, MAP(clEnqueueMapBuffer, buffer, offset, size));

      cl_int code;
      cl_mem part = clCreateSubBuffer(other, 0, CL_BUFFER_CREATE_TYPE_REGION,
                                      &(cl_buffer_region){offset, size}, &code);
      EQ(code, !size ? CL_INVALID_BUFFER_SIZE : fits ? CL_SUCCESS : CL_INVALID_VALUE);
      if (part)
         OK(clReleaseMemObject(part));
   }
   check_fences(whole);
}

/* Where a box ends, or 0 if its pitches do not suit it. */
static wide
end_of(const size_t *origin, const size_t *region, wide row, wide slice)
{
   row = row ? row : region[0];
   slice = slice ? slice : row * region[1];
   if (!region[0] || !region[1] || !region[2] || row < region[0] || slice < row * region[1])
      return 0;
   return origin[0] + (wide)region[0] + (origin[1] + (wide)region[1] - 1) * row +
          (origin[2] + (wide)region[2] - 1) * slice;
}

CASE(rectangles_of_buffers)
{
   cl_mem whole;
   cl_mem buffer = fenced(&whole);
   cl_mem other = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(host), host);
   const size_t zero[3] = {0};
   for (int round = 0; round < ROUNDS; round++) {
      const size_t origin[] = {edgy(16), edgy(8), edgy(4)};
      const size_t region[] = {edgy(16), edgy(4), edgy(4)};
      const size_t row = edgy(64);
      const size_t rows = edgy(16);
      const size_t slice = (wide)row * rows > SIZE_MAX ? 0 : row * rows;
      const wide end = end_of(origin, region, row, slice);
      const int fits = end > 0 && end <= SIZE;
      /* A huge pitch that is never stepped over may be refused too. */
      if (fits && (row | slice) >> 31)
         continue;
      EXPECT(fits, clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, origin, zero, region, row,
                                            slice, 0, 0, host, NO_EVENTS));
      EXPECT(fits, clEnqueueReadBufferRect(queue, buffer, CL_TRUE, origin, zero, region, row, slice,
                                           0, 0, host, NO_EVENTS));
      EXPECT(fits, clEnqueueCopyBufferRect(queue, buffer, other, origin, zero, region, row, slice,
                                           0, 0, NO_EVENTS));
      EXPECT(fits, clEnqueueCopyBufferRect(queue, other, buffer, zero, origin, region, 0, 0, row,
                                           slice, NO_EVENTS));
      if (end == 0 || end > SIZE_MAX / 2)
         EXPECT(0, clEnqueueReadBufferRect(queue, buffer, CL_TRUE, zero, origin, region, 0, 0, row,
                                           slice, host, NO_EVENTS));
   }
   check_fences(whole);
}

CASE(a_huge_pitch_that_is_never_stepped_over_does_no_harm)
{
   const cl_image_desc desc = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
   cl_mem buffer = zeroed(4);
   cl_mem image =
      CREATE(clCreateImage, context, 0, &(cl_image_format){CL_RGBA, CL_UNORM_INT8}, &desc, NULL);
   const size_t zero[3] = {0};
   for (int shift = 30; shift < 40; shift++) {
      const int in = shift;
      int out;
      const size_t pitch = (size_t)1 << shift;
      OK(clEnqueueWriteImage(queue, image, CL_TRUE, zero, SIZES(1, 1, 1), pitch, 0, &in,
                             NO_EVENTS));
      OK(clEnqueueReadImage(queue, image, CL_TRUE, zero, SIZES(1, 1, 1), pitch, 0, &out,
                            NO_EVENTS));
      OK(clEnqueueWriteBufferRect(queue, buffer, CL_TRUE, zero, zero, SIZES(4, 1, 1), pitch, pitch,
                                  pitch, 0, &out, NO_EVENTS));
      EQ(read_int(buffer, 0), in);
   }
}

static const cl_image_format rgba = {CL_RGBA, CL_UNSIGNED_INT8};
static const struct {
   cl_mem_object_type type;
   size_t size[3];
} shapes[] = {
   {CL_MEM_OBJECT_IMAGE1D, {8, 1, 1}},       {CL_MEM_OBJECT_IMAGE1D_BUFFER, {8, 1, 1}},
   {CL_MEM_OBJECT_IMAGE1D_ARRAY, {8, 4, 1}}, {CL_MEM_OBJECT_IMAGE2D, {8, 4, 1}},
   {CL_MEM_OBJECT_IMAGE2D_ARRAY, {8, 4, 3}}, {CL_MEM_OBJECT_IMAGE3D, {8, 4, 3}},
};

static cl_image_desc
describe(cl_mem_object_type type, const size_t *size)
{
   return (cl_image_desc){
      .image_type = type,
      .image_width = size[0],
      .image_height = size[1],
      .image_depth = size[2],
      .image_array_size = size[type == CL_MEM_OBJECT_IMAGE1D_ARRAY ? 1 : 2],
      .buffer = type == CL_MEM_OBJECT_IMAGE1D_BUFFER ? zeroed(32) : NULL,
   };
}

CASE(regions_of_images)
{
   cl_mem whole;
   cl_mem buffer = fenced(&whole);
   const size_t zero[3] = {0};
   OK(clEnqueueFillBuffer(queue, buffer, "U", 1, 0, SIZE, NO_EVENTS));
   for (size_t shape = 0; shape < 6; shape++) {
      size_t pitch;
      const size_t *size = shapes[shape].size;
      const cl_image_desc desc = describe(shapes[shape].type, size);
      const cl_image_desc other_desc = describe(shapes[shape].type, size);
      cl_mem image = CREATE(clCreateImage, context, 0, &rgba, &desc, NULL);
      cl_mem other = CREATE(clCreateImage, context, 0, &rgba, &other_desc, NULL);
      for (int round = 0; round < ROUNDS / 4; round++) {
         size_t origin[3], region[3];
         int fits = 1;
         for (int axis = 0; axis < 3; axis++) {
            origin[axis] = edgy(size[axis] / 2);
            region[axis] = edgy(size[axis] / 2) + 1;
            fits &= region[axis] && (wide)origin[axis] + region[axis] <= size[axis];
         }
         const size_t offset = edgy(SIZE);
         const int both_fit = fits && offset + (wide)4 * region[0] * region[1] * region[2] <= SIZE;
         EXPECT(fits,
                clEnqueueWriteImage(queue, image, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS));
         EXPECT(fits,
                clEnqueueReadImage(queue, image, CL_TRUE, origin, region, 0, 0, host, NO_EVENTS));
         EXPECT(fits, clEnqueueCopyImage(queue, image, other, origin, zero, region, NO_EVENTS));
         EXPECT(fits, clEnqueueCopyImage(queue, other, image, zero, origin, region, NO_EVENTS));
         EXPECT(fits, clEnqueueFillImage(queue, image, (cl_uint[]){85, 85, 85, 85}, origin, region,
                                         NO_EVENTS));
         EXPECT(fits, MAP(clEnqueueMapImage, image, origin, region, &pitch, &pitch));
         EXPECT(both_fit, clEnqueueCopyImageToBuffer(queue, image, buffer, origin, region, offset,
                                                     NO_EVENTS));
         EXPECT(both_fit, clEnqueueCopyBufferToImage(queue, buffer, image, offset, origin, region,
                                                     NO_EVENTS));
      }
      EXPECT(0, clEnqueueReadImage(queue, image, CL_TRUE, zero, size, 31, 0, host, NO_EVENTS));
      EXPECT(0, clEnqueueWriteImage(queue, image, CL_TRUE, zero, size, SIZE_MAX - 3, 0, host,
                                    NO_EVENTS));
   }
   check_fences(whole);
}

CASE(allocations_over_the_limits)
{
   const size_t most = INFO(cl_ulong, clGetDeviceInfo, devices[0], CL_DEVICE_MAX_MEM_ALLOC_SIZE);
   const size_t wraps = ((most >> 32) + 1) << 32;
   const size_t sizes[] = {most + 1, wraps, wraps + 4, 1ul << 62, SIZE_MAX - 3, SIZE_MAX};
   for (size_t i = 0; i < 6; i++) {
      REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, sizes[i], NULL);
      REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizes[i], host);
      CHECK(!clSVMAlloc(context, 0, sizes[i], 0));
      for (size_t shape = 0; shape < 6; shape++) {
         for (int axis = 0; axis < 3 && shapes[shape].size[axis] > 1; axis++) {
            size_t size[] = {1, 1, 1};
            size[axis] = sizes[i];
            const cl_image_desc desc = describe(shapes[shape].type, size);
            REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage, context, 0, &rgba, &desc, NULL);
         }
      }
   }

   cl_image_desc desc = describe(CL_MEM_OBJECT_IMAGE3D, SIZES(2048, 2048, 2048));
   REFUSED(CL_MEM_OBJECT_ALLOCATION_FAILURE, clCreateImage, context, 0, &rgba, &desc, NULL);
   desc = describe(CL_MEM_OBJECT_IMAGE3D, SIZES(4, 4, 4));
   desc.image_row_pitch = 1ul << 62;
   REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, CL_MEM_COPY_HOST_PTR, &rgba, &desc,
           host);
   desc.image_row_pitch = 0;
   desc.image_slice_pitch = 1ul << 62;
   REFUSED(CL_INVALID_IMAGE_DESCRIPTOR, clCreateImage, context, CL_MEM_USE_HOST_PTR, &rgba, &desc,
           host);
   desc = describe(CL_MEM_OBJECT_IMAGE1D_BUFFER, SIZES(9, 1, 1));
   REFUSED(CL_INVALID_IMAGE_SIZE, clCreateImage, context, 0, &rgba, &desc, NULL);
   check_usable();
}

CASE(local_sizes_over_the_limit)
{
   cl_kernel k = kernel("kernel void k(global int *o, local int *a, local int *b) { *a = 3; "
                        "*b = 4; barrier(1); *o = *a + *b; }");
   const size_t most = INFO(cl_ulong, clGetDeviceInfo, devices[0], CL_DEVICE_LOCAL_MEM_SIZE);
   const size_t pairs[][2] = {
      {most, 4},
      {1ul << 31, 1ul << 31},
      {1ul << 32, 4},
      {4, (1ul << 32) + 4},
      {1ul << 63, 1ul << 63},
      {SIZE_MAX, 4},
      {4, SIZE_MAX - 3},
   };
   ARG(k, 0, zeroed(4));
   for (size_t i = 0; i < sizeof(pairs) / sizeof(*pairs); i++) {
      OK(clSetKernelArg(k, 1, pairs[i][0], NULL));
      OK(clSetKernelArg(k, 2, pairs[i][1], NULL));
      EQ(clEnqueueTask(queue, k, NO_EVENTS), CL_OUT_OF_RESOURCES);
      HAS(reason, "bytes of local memory");
   }
   OK(clSetKernelArg(k, 2, 4, NULL));
   EQ(result_of(k), 7);
}

CASE(ranges_over_the_limits)
{
   cl_kernel k = kernel("kernel void k(global int *o) { *o = 1; }");
   ARG(k, 0, zeroed(4));
   EQ(clEnqueueNDRangeKernel(queue, k, 1, SIZES(SIZE_MAX), SIZES(2), NULL, NO_EVENTS),
      CL_INVALID_GLOBAL_OFFSET);
   EQ(clEnqueueNDRangeKernel(queue, k, 4, NULL, SIZES(1, 1, 1, 1), NULL, NO_EVENTS),
      CL_INVALID_WORK_DIMENSION);
   for (int shift = 16; shift < 64; shift += 4) {
      const size_t size[] = {((size_t)1 << shift) + 1, (size_t)1 << shift};
      const cl_int code =
         clEnqueueNDRangeKernel(queue, k, 1 + shift / 4 % 2, NULL, size, size, NO_EVENTS);
      CHECK(code == CL_INVALID_WORK_ITEM_SIZE || code == CL_INVALID_WORK_GROUP_SIZE);
   }
   EQ(result_of(k), 1);
}
