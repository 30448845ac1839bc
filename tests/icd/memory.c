/* Buffers, images and shared memory. */
#include "harness.h"

/* From extensions that Debian 12's headers lack. */
#define MEM_IMMUTABLE (1 << 6)
#define MEM_DEVICE_PRIVATE_ADDRESS 0x5000
#define MEM_DEVICE_ADDRESS 0x5001
#define EXEC_INFO_DEVICE_PTRS 0x5002

CASE(sub_buffers_change_only_their_own_bytes)
{
   const size_t align =
      INFO(cl_uint, clGetDeviceInfo, devices[0], CL_DEVICE_MEM_BASE_ADDR_ALIGN) / 8;
   cl_kernel k = kernel("kernel void k(global char *a, global char *b) { a[get_global_id(0)] = 1; "
                        "b[get_global_id(0)] = 2; }");
   cl_mem whole = zeroed(2 * align);
   for (int i = 0; i < 2; i++)
      ARG(k, i,
          CREATE(clCreateSubBuffer, whole, 0, CL_BUFFER_CREATE_TYPE_REGION,
                 &(cl_buffer_region){i * align, 7}));
   launch(k, 7);
   const char *bytes =
      CREATE(clEnqueueMapBuffer, queue, whole, CL_TRUE, CL_MAP_READ, 0, 2 * align, NO_EVENTS);
   for (size_t i = 0; i < 2 * align; i++)
      EQ(bytes[i], i % align < 7 ? 1 + i / align : 0);
   REFUSED(CL_MISALIGNED_SUB_BUFFER_OFFSET, clCreateSubBuffer, whole, 0,
           CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){1, 7});
}

CASE(a_host_pointer_is_where_maps_land)
{
   int home[64] = {[5] = 10};
   cl_mem buffer = CREATE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, sizeof(home), home);
   cl_kernel k = kernel("kernel void k(global int *p) { p[5] *= 2; }");
   ARG(k, 0, buffer);
   launch(k, 1);
   int *mapped = CREATE(clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ | CL_MAP_WRITE, 20,
                        4, NO_EVENTS);
   CHECK(mapped == &home[5] && *mapped == 20);
   ++*mapped;
   OK(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS));
   EQ(clEnqueueUnmapMemObject(queue, buffer, mapped, NO_EVENTS), CL_INVALID_VALUE);
   launch(k, 1);
   EQ(read_int(buffer, 5), 42);
}

/* So many that a search of them all for each one would be noticed. */
CASE(many_outstanding_maps_are_unmapped_in_any_order)
{
   enum { COUNT = 1 << 17, STRIDE = 40503 };
   static int *mapped[COUNT];
   cl_mem buffer = zeroed(COUNT * sizeof(int));
   for (size_t i = 0; i < COUNT; i++) {
      mapped[i] = CREATE(clEnqueueMapBuffer, queue, buffer, CL_FALSE,
                         CL_MAP_WRITE_INVALIDATE_REGION, i * sizeof(int), sizeof(int), NO_EVENTS);
   }
   OK(clFinish(queue));
   EQ(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), COUNT);
   for (size_t n = 0; n < COUNT; n++) {
      const size_t i = n * STRIDE % COUNT;
      *mapped[i] = i;
      OK(clEnqueueUnmapMemObject(queue, buffer, mapped[i], NO_EVENTS));
   }
   EQ(INFO(cl_uint, clGetMemObjectInfo, buffer, CL_MEM_MAP_COUNT), 0);
   for (size_t i = 0; i < COUNT; i += 9973)
      EQ(read_int(buffer, i), i);
}

CASE(rectangles_and_long_patterns)
{
   int pattern[16], out[2][2];
   for (int i = 0; i < 16; i++)
      pattern[i] = i;
   cl_mem grid = zeroed(4 * sizeof(pattern));
   OK(clEnqueueFillBuffer(queue, grid, pattern, sizeof(pattern), 0, 2 * sizeof(pattern),
                          NO_EVENTS));
   OK(clEnqueueCopyBufferRect(queue, grid, grid, SIZES(12, 0, 0), SIZES(0, 1, 0), SIZES(8, 2, 1),
                              64, 0, 64, 0, NO_EVENTS));
   OK(clEnqueueWriteBufferRect(queue, grid, CL_FALSE, SIZES(4, 2, 0), SIZES(36, 0, 0),
                               SIZES(4, 2, 1), 64, 0, 4, 0, pattern, NO_EVENTS));
   OK(clEnqueueReadBufferRect(queue, grid, CL_TRUE, SIZES(0, 1, 0), SIZES(0, 0, 0), SIZES(8, 2, 1),
                              64, 0, 0, 0, out, NO_EVENTS));
   CHECK(!memcmp(out, (int[]){3, 4, 3, 9}, sizeof(out)));
   EQ(clEnqueueCopyBufferRect(queue, grid, grid, SIZES(4, 0, 0), SIZES(0, 1, 0), SIZES(8, 2, 1), 64,
                              0, 64, 0, NO_EVENTS),
      CL_MEM_COPY_OVERLAP);
}

CASE(an_array_s_layers_copy_to_an_image_s_rows)
{
   const cl_image_format format = {CL_R, CL_SIGNED_INT32};
   int pixels[6] = {1, 2, 3, 4, 5, 6}, copied[6];
   cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE1D_ARRAY,
                         .image_width = 2,
                         .image_height = 3,
                         .image_array_size = 3};
   cl_mem array = CREATE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &desc, pixels);
   desc.image_type = CL_MEM_OBJECT_IMAGE2D;
   cl_mem image = CREATE(clCreateImage, context, 0, &format, &desc, NULL);
   OK(clEnqueueCopyImage(queue, array, image, SIZES(0, 0, 0), SIZES(0, 0, 0), SIZES(2, 3, 1),
                         NO_EVENTS));
   OK(clEnqueueReadImage(queue, image, CL_TRUE, SIZES(0, 0, 0), SIZES(2, 3, 1), 0, 0, copied,
                         NO_EVENTS));
   CHECK(!memcmp(pixels, copied, sizeof(pixels)));
}

CASE(sizes_that_overflow_are_refused)
{
   cl_mem buffer = zeroed(64);
   char host[64];
   EQ(clEnqueueReadBuffer(queue, buffer, CL_TRUE, SIZE_MAX, 2, host, NO_EVENTS), CL_INVALID_VALUE);
   EQ(clEnqueueFillBuffer(queue, buffer, host, 4, 4, SIZE_MAX - 3, NO_EVENTS), CL_INVALID_VALUE);
   EQ(clEnqueueReadBufferRect(queue, buffer, CL_TRUE, SIZES(0, 2, 0), SIZES(0, 0, 0),
                              SIZES(1, 1, 1), SIZE_MAX / 2 + 1, 0, 0, 0, host, NO_EVENTS),
      CL_INVALID_VALUE);
   REFUSED(CL_INVALID_BUFFER_SIZE, clCreateBuffer, context, 0, SIZE_MAX, NULL);
   EQ(read_int(buffer, 0), 0);
}

CASE(empty_transfers_do_nothing)
{
   cl_mem buffer = zeroed(4);
   int value = 7;
   OK(clEnqueueWriteBuffer(queue, buffer, CL_FALSE, 0, 0, &value, NO_EVENTS));
   OK(clEnqueueCopyBuffer(queue, buffer, buffer, 0, 4, 0, NO_EVENTS));
   OK(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, 0, &value, NO_EVENTS));
   EQ(value, 7);
   REFUSED(CL_INVALID_VALUE, clEnqueueMapBuffer, queue, buffer, CL_TRUE, CL_MAP_READ, 0, 0,
           NO_EVENTS);
}

CASE(flags_limit_the_host)
{
   int value = 7;
   cl_mem hidden = CREATE(clCreateBuffer, context, CL_MEM_HOST_NO_ACCESS, 4, NULL);
   cl_mem fixed = CREATE(clCreateBuffer, context, MEM_IMMUTABLE | CL_MEM_COPY_HOST_PTR, 4, &value);
   EQ(clEnqueueReadBuffer(queue, hidden, CL_TRUE, 0, 4, &value, NO_EVENTS), CL_INVALID_OPERATION);
   EQ(clEnqueueCopyBuffer(queue, hidden, fixed, 0, 0, 4, NO_EVENTS), CL_INVALID_OPERATION);
   EQ(read_int(fixed, 0), 7);
}

CASE(every_type_of_image_is_filled_copied_and_read_by_a_kernel)
{
   const cl_image_format format = {CL_R, CL_SIGNED_INT32};
   const struct { cl_mem_object_type type; const char *name, *last; size_t region[3]; } rows[] = {
      {CL_MEM_OBJECT_IMAGE1D, "image1d_t", "15", {16, 1, 1}},
      {CL_MEM_OBJECT_IMAGE1D_BUFFER, "image1d_buffer_t", "15", {16, 1, 1}},
      {CL_MEM_OBJECT_IMAGE1D_ARRAY, "image1d_array_t", "(int2)(15, 2)", {16, 3, 1}},
      {CL_MEM_OBJECT_IMAGE2D, "image2d_t", "(int2)(15, 1)", {16, 2, 1}},
      {CL_MEM_OBJECT_IMAGE2D_ARRAY, "image2d_array_t", "(int4)(15, 1, 2, 0)", {16, 2, 3}},
      {CL_MEM_OBJECT_IMAGE3D, "image3d_t", "(int4)(15, 1, 2, 0)", {16, 2, 3}},
   };
   for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
      cl_mem images[2];
      for (int j = 0; j < 2; j++) {
         const cl_image_desc desc = {
            .image_type = rows[i].type,
            .image_width = 16,
            .image_height = 2,
            .image_depth = 3,
            .image_array_size = 3,
            .buffer = rows[i].type == CL_MEM_OBJECT_IMAGE1D_BUFFER ? zeroed(64) : NULL};
         images[j] = CREATE(clCreateImage, context, 0, &format, &desc, NULL);
      }
      OK(clEnqueueFillImage(queue, images[0], (int[4]){-5 - i}, SIZES(0, 0, 0), rows[i].region,
                            NO_EVENTS));
      OK(clEnqueueCopyImage(queue, images[0], images[1], SIZES(0, 0, 0), SIZES(0, 0, 0),
                            rows[i].region, NO_EVENTS));

      char source[256];
      snprintf(source, sizeof(source),
               "kernel void k(global int *o, read_only %s i) { *o = read_imagei(i, %s).x; }",
               rows[i].name, rows[i].last);
      cl_kernel k = kernel(source);
      ARG(k, 1, images[1]);
      EQ(result_of(k), -5 - (int)i);
   }
}

CASE(read_write_depth_srgb_and_packed_images)
{
   const struct {
      cl_image_format format;
      cl_mem_flags flags;
      cl_uint pixel;
      const char *source;
      int expected;
   } rows[] = {
      {{CL_R, CL_SIGNED_INT32},
       0,
       20,
       "read_write image2d_t i) { write_imagei(i, (int2)0, read_imagei(i, (int2)0) + 1);"
       "atomic_work_item_fence(CLK_IMAGE_MEM_FENCE, memory_order_acq_rel, memory_scope_work_item);"
       "*o = read_imagei(i, (int2)0).x; }",
       21},
      {{CL_DEPTH, CL_FLOAT},
       0,
       0x3f000000,
       "read_only image2d_depth_t i) { *o = 100 * read_imagef(i, (int2)0); }",
       50},
      {{CL_sRGBA, CL_UNORM_INT8},
       CL_MEM_READ_ONLY,
       0xbcbcbcbc,
       "read_only image2d_t i) { *o = 100 * read_imagef(i, (int2)0).x; }",
       50},
      {{CL_ABGR, 0x10E5},
       CL_MEM_READ_ONLY,
       0x000003ff,
       "read_only image2d_t i) { *o = 100 * read_imagef(i, (int2)0).x; }",
       100},
   };
   for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
      char source[512];
      snprintf(source, sizeof(source), "kernel void k(global int *o, %s", rows[i].source);
      cl_kernel k = kernel_of(build(source, "-cl-std=CL3.0"));
      const cl_image_desc desc = {
         .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
      ARG(k, 1,
          CREATE(clCreateImage, context, rows[i].flags | CL_MEM_COPY_HOST_PTR, &rows[i].format,
                 &desc, (void *)&rows[i].pixel));
      EQ(result_of(k), rows[i].expected);
   }
}

CASE(an_image_from_a_buffer_shares_its_bytes)
{
   const size_t pitch =
      4 * 16 * INFO(cl_uint, clGetDeviceInfo, devices[0], CL_DEVICE_IMAGE_PITCH_ALIGNMENT);
   cl_mem buffer = zeroed(4 * pitch + 64);
   const cl_image_desc desc = {.image_type = CL_MEM_OBJECT_IMAGE2D,
                               .image_width = 4,
                               .image_height = 4,
                               .image_row_pitch = pitch,
                               .buffer = buffer};
   const cl_image_format format = {CL_R, CL_SIGNED_INT32};
   if (!pitch)
      return REFUSED(CL_INVALID_OPERATION, clCreateImage, context, 0, &format, &desc, NULL);

   cl_kernel k =
      kernel("kernel void k(write_only image2d_t i) { write_imagei(i, (int2)(3, 2), 9); }");
   ARG(k, 0, CREATE(clCreateImage, context, 0, &format, &desc, NULL));
   launch(k, 1);
   EQ(read_int(buffer, 2 * pitch / 4 + 3), 9);
}

CASE(shared_virtual_memory_holds_pointers)
{
   cl_kernel k = kernel("kernel void k(global ulong *list) { *(global int *)list[1] += 1; }");
   cl_ulong *list = clSVMAlloc(context, CL_MEM_READ_WRITE, 64, 0);
   const cl_bitfield svm = INFO(cl_bitfield, clGetDeviceInfo, devices[0], CL_DEVICE_SVM_CAPABILITIES);
   if (!(svm & CL_DEVICE_SVM_FINE_GRAIN_SYSTEM)) {
      EQ(!!list, !!svm);
      EQ(clSetKernelArgSVMPointer(k, 0, NULL), svm ? CL_SUCCESS : CL_INVALID_OPERATION);
      return;
   }
   int on_stack = 41;
   const cl_ulong address = (uintptr_t)&on_stack;
   OK(clEnqueueSVMMemFill(queue, list, &address, 8, 64, NO_EVENTS));
   OK(clSetKernelArgSVMPointer(k, 0, list + 2));
   launch(k, 1);
   OK(clEnqueueSVMFree(queue, 1, (void **)&list, NULL, NULL, NO_EVENTS));
   OK(clFinish(queue));
   EQ(on_stack, 42);
}

CASE(device_addresses_reach_their_buffers)
{
   cl_int (*set_pointer)(cl_kernel, cl_uint, cl_ulong) =
      clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgDevicePointerEXT");
   cl_kernel k = kernel("kernel void k(global int *direct, ulong indirect) { *direct = 1; *(global "
                        "int *)indirect = 2; }");
   cl_mem buffers[2];
   cl_ulong addresses[2];
   for (int i = 0; i < 2; i++) {
      buffers[i] =
         CREATE(clCreateBufferWithProperties, context,
                (cl_mem_properties[]){MEM_DEVICE_PRIVATE_ADDRESS, CL_TRUE, 0}, 0, 64, NULL);
      addresses[i] = INFO(cl_ulong, clGetMemObjectInfo, buffers[i], MEM_DEVICE_ADDRESS) + 12;
   }
   OK(set_pointer(k, 0, addresses[0]));
   ARG(k, 1, addresses[1]);
   OK(clSetKernelExecInfo(k, EXEC_INFO_DEVICE_PTRS, 8, &addresses[1]));
   launch(k, 1);
   EQ(read_int(buffers[1], 3), 2);
   EQ(read_int(buffers[0], 3), 1);
}
