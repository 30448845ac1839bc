/* fp16 images, intensity and luminance images, and coordinates far outside an image. */
#include <limits.h>
#include <math.h>

#include "harness.h"

RUN_ON("llvmpipe", "zink", "softpipe")

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define TEXT(...) ({ static char text_[4096]; snprintf(text_, sizeof(text_), __VA_ARGS__); text_; })

static const struct shape {
   const char *type;
   cl_mem_object_type object;
   size_t size[3];
   /* The suffix of a coordinate's type, and the swizzle that takes one from a 4-vector. */
   const char *width, *swizzle;
   /* The axis that selects a layer, or 0. */
   int layer_axis;
} shapes[] = {
   {"image1d_t", CL_MEM_OBJECT_IMAGE1D, {512, 1, 1}, "", "x", 0},
   {"image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY, {6, 3, 1}, "2", "xy", 1},
   {"image2d_t", CL_MEM_OBJECT_IMAGE2D, {8, 6, 1}, "2", "xy", 0},
   {"image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY, {4, 4, 3}, "4", "xyzw", 2},
   {"image3d_t", CL_MEM_OBJECT_IMAGE3D, {4, 6, 4}, "4", "xyzw", 0},
   {"image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER, {8, 1, 1}, "", "x", 0},
};

#define FOR_EACH_SHAPE(shape) for (const struct shape *shape = shapes; shape < shapes + COUNT(shapes); shape++)
#define MAX_PIXELS 512

static int
takes_sampler(const struct shape *shape)
{
   return shape->object != CL_MEM_OBJECT_IMAGE1D_BUFFER;
}

/* Made with the default flags. Null if the device lacks the format. */
static cl_mem
try_image(const struct shape *shape, cl_image_format format, const void *pixels)
{
   const size_t *size = shape->size;
   const cl_image_desc desc = {
      shape->object, size[0], size[1], size[2], size[shape->layer_axis],
      .buffer = takes_sampler(shape) ? NULL : zeroed(size[0] * 16),
   };
   cl_int code;
   cl_mem image = clCreateImage(context, 0, &format, &desc, NULL, &code);
   if (code == CL_IMAGE_FORMAT_NOT_SUPPORTED)
      return NULL;
   OK(code);
   OK(clEnqueueWriteImage(queue, image, CL_TRUE, SIZES(0, 0, 0), size, 0, 0, pixels, NO_EVENTS));
   return image;
}

/* Runs `body` once. It has `im`, the coordinate `at` of the second pixel, and the sampler `s`. */
static void
check_texel(const struct shape *shape, cl_mem image, const char *access, const char *body,
            const float expected[4])
{
   cl_kernel k = kernel_3_0(
      TEXT("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
           "constant sampler_t s = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;"
           "kernel void k(global float4 *o, %s %s im) { int%s at = (int4)(1, 0, 0, 0).%s; %s; }",
           access, shape->type, shape->width, shape->swizzle, body));
   cl_mem out = zeroed(16);
   float texel[4];
   ARG(k, 0, out);
   ARG(k, 1, image);
   launch(k, 1);
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(texel), texel, NO_EVENTS));
   if (memcmp(texel, expected, sizeof(texel)))
      FAIL("%s gives %g %g %g %g for a %s %s", body, texel[0], texel[1], texel[2], texel[3], access,
           shape->type);
}

#define TEXEL(...) ((const float[4]){__VA_ARGS__})

CASE(halves_are_read_and_written_in_every_shape)
{
   SKIP_UNLESS(has_extension("cl_khr_fp16"), "softpipe");
   static const float pixels[MAX_PIXELS][4] = {[1] = {1, -2.5, 2052.5, INFINITY}};
   FOR_EACH_SHAPE(shape) {
      cl_mem image = try_image(shape, (cl_image_format){CL_RGBA, CL_FLOAT}, pixels);
      const float *rounded = TEXEL(1, -2.5, 2052, INFINITY);
      check_texel(shape, image, "read_only", "*o = convert_float4(read_imageh(im, at))", rounded);
      if (takes_sampler(shape)) {
         char body[128];
         sprintf(body, "*o = convert_float4(read_imageh(im, s, at) + read_imageh(im, s, convert_float%s(at)))",
                 shape->width);
         check_texel(shape, image, "read_only", body, TEXEL(2, -5, 4104, INFINITY));
      }
      check_texel(shape, image, "write_only", "write_imageh(im, at, (half4)(3, -4, 0.5h, 6))", TEXEL(0));
      check_texel(shape, image, "read_write",
                  "half4 h = read_imageh(im, at); write_imageh(im, at, h.wzyx); *o = convert_float4(h)",
                  TEXEL(3, -4, 0.5, 6));
      check_texel(shape, image, "read_only", "*o = read_imagef(im, at)", TEXEL(6, 0.5, -4, 3));
   }
}

static int
runs_on(const char *driver)
{
   return !strcmp(getenv("RUSTICL_ENABLE"), driver);
}

static void
check_grey(cl_channel_order order)
{
#define GREY(value) TEXEL(value, value, value, order == CL_INTENSITY ? value : 1)
   static const float pixels[MAX_PIXELS] = {[1] = 7};
   FOR_EACH_SHAPE(shape) {
      cl_mem image = try_image(shape, (cl_image_format){order, CL_FLOAT}, pixels);
      if (!image) {
         /* zink cannot sample a buffer in such a format, and softpipe cannot store to one. */
         CHECK(!takes_sampler(shape) && (runs_on("zink") || runs_on("softpipe")));
         continue;
      }
      check_texel(shape, image, "read_only", "*o = read_imagef(im, at)", GREY(7));
      if (takes_sampler(shape))
         check_texel(shape, image, "read_only", "*o = read_imagef(im, s, -at)", GREY(0));
      check_texel(shape, image, "write_only", "write_imagef(im, at, (float4)(3, 4, 5, 6))", TEXEL(0));
      check_texel(shape, image, "read_only", "*o = read_imagef(im, at)", GREY(3));
      /* softpipe has no read_write images. */
      if (!runs_on("softpipe"))
         check_texel(shape, image, "read_write", "*o = read_imagef(im, at)", GREY(3));
      OK(clEnqueueFillImage(queue, image, TEXEL(9, 8, 7, 6), SIZES(1, 0, 0), SIZES(1, 1, 1), NO_EVENTS));
      OK(clEnqueueCopyImage(queue, image, image, SIZES(1, 0, 0), SIZES(2, 0, 0), SIZES(1, 1, 1), NO_EVENTS));
      float row[3];
      OK(clEnqueueReadImage(queue, image, CL_TRUE, SIZES(0, 0, 0), SIZES(3, 1, 1), 0, 0, row, NO_EVENTS));
      CHECK(row[0] == 0 && row[1] == 9 && row[2] == 9);
   }
}

CASE(intensity_images_take_every_access)
{
   check_grey(CL_INTENSITY);
}

CASE(luminance_images_take_every_access)
{
   check_grey(CL_LUMINANCE);
}

CASE(grey_images_of_bytes_can_lie_in_a_buffer)
{
   const cl_uint pitch = INFO(cl_uint, clGetDeviceInfo, devices[0], CL_DEVICE_IMAGE_PITCH_ALIGNMENT);
   SKIP_UNLESS(pitch, "zink softpipe");
   const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, 4 * pitch, 2, .buffer = zeroed(8 * pitch)};
   cl_mem image =
      CREATE(clCreateImage, context, 0, &(cl_image_format){CL_INTENSITY, CL_UNORM_INT8}, &desc, NULL);
   const struct shape *plane = &shapes[2];
   check_texel(plane, image, "write_only", "write_imagef(im, at, (float4)(1, 0, 0, 0))", TEXEL(0));
   check_texel(plane, image, "read_only", "*o = read_imagef(im, s, at)", TEXEL(1, 1, 1, 1));
   check_texel(plane, image, "read_only", "*o = read_imagef(im, at)", TEXEL(1, 1, 1, 1));
}

CASE(an_image_of_an_srgb_image_is_copied_like_any_other)
{
   const cl_image_format srgb = {CL_sRGBA, CL_UNORM_INT8}, linear = {CL_RGBA, CL_UNORM_INT8};
   const cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR;
   const size_t first[3] = {0}, second[3] = {1}, one[3] = {1, 1, 1}, both[3] = {2, 1, 1};
   cl_uint pixels[2] = {0x10408020, 0x7f3011c0}, others[2] = {0x01020304, 0x85868788};
   cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, .image_width = 2, .image_height = 1};
   cl_mem other = CREATE(clCreateImage, context, flags, &linear, &desc, others);
   desc.mem_object = CREATE(clCreateImage, context, flags, &srgb, &desc, pixels);
   cl_mem view = CREATE(clCreateImage, context, CL_MEM_READ_ONLY, &linear, &desc, NULL);

   OK(clEnqueueCopyImage(queue, view, other, first, first, one, NO_EVENTS));
   OK(clEnqueueCopyImage(queue, other, view, second, second, one, NO_EVENTS));
   for (int i = 0; i < 2; i++) {
      OK(clEnqueueReadImage(queue, i ? other : view, CL_TRUE, first, both, 0, 0, pixels, NO_EVENTS));
      EQ(pixels[0], 0x10408020);
      EQ(pixels[1], 0x85868788);
   }
}

static const struct mode {
   const char *flags;
   cl_bool normalized;
   cl_addressing_mode addressing;
} modes[] = {
   {"CLK_ADDRESS_CLAMP_TO_EDGE", CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE},
   {"CLK_ADDRESS_CLAMP", CL_FALSE, CL_ADDRESS_CLAMP},
   {"CLK_ADDRESS_CLAMP_TO_EDGE | CLK_NORMALIZED_COORDS_TRUE", CL_TRUE, CL_ADDRESS_CLAMP_TO_EDGE},
   {"CLK_ADDRESS_CLAMP | CLK_NORMALIZED_COORDS_TRUE", CL_TRUE, CL_ADDRESS_CLAMP},
   {"CLK_ADDRESS_REPEAT | CLK_NORMALIZED_COORDS_TRUE", CL_TRUE, CL_ADDRESS_REPEAT},
   {"CLK_ADDRESS_MIRRORED_REPEAT | CLK_NORMALIZED_COORDS_TRUE", CL_TRUE, CL_ADDRESS_MIRRORED_REPEAT},
};

/* A coordinate within 2 of the image that selects the same texels as `far`. */
static float
near_equivalent(const struct shape *shape, int axis, const struct mode *mode, float far)
{
   const int is_layer = axis != 0 && axis == shape->layer_axis;
   if (is_layer || !mode->normalized)
      return far < 0 ? -2 : shape->size[axis] + 2.0f;
   if (mode->addressing == CL_ADDRESS_CLAMP_TO_EDGE || mode->addressing == CL_ADDRESS_CLAMP)
      return far < 0 ? -1 : 2;
   return isinf(far) ? 0 : fmodf(far, 2);
}

/* The kernel reads at pairs of points: far away along one axis, and at the near equivalent. */
static void
check_far_points(const struct shape *shape, cl_mem image, cl_kernel k, const struct mode *mode)
{
   static const float magnitudes[] = {INT_MAX, 0x1p31 - 128, 0x1p22 + 1.5, 0x1p24, 70001.25, 1e30, INFINITY};
   enum { PAIRS = 3 * 2 * COUNT(magnitudes) };
   float points[PAIRS][2][4] = {0}, red[PAIRS][2];
   for (int i = 0; i < PAIRS; i++) {
      const int axis = i % 3;
      points[i][0][axis] = magnitudes[i / 6] * (i % 2 ? -1 : 1);
      points[i][1][axis] = near_equivalent(shape, axis, mode, points[i][0][axis]);
   }
   cl_mem out = zeroed(sizeof(red));
   ARG(k, 0, out);
   ARG(k, 1, CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(points), points));
   ARG(k, 2, image);
   launch(k, 2 * PAIRS);
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(red), red, NO_EVENTS));
   for (int i = 0; i < PAIRS; i++) {
      if (!(fabsf(red[i][0] - red[i][1]) < 1e-3))
         FAIL("%s with %s gives %g, not %g, at %a on axis %d", shape->type, mode->flags, red[i][0],
              red[i][1], points[i][0][i % 3], i % 3);
   }
}

/* The sampler is `s`, which is either declared or the last parameter. */
static cl_kernel
sampling_kernel(const struct shape *shape, const char *flags, const char *conversion)
{
   char declaration[128] = "";
   if (flags)
      sprintf(declaration, "constant sampler_t s = %s | CLK_FILTER_NEAREST;", flags);
   return kernel(TEXT("%s kernel void k(global float *o, global float4 *at, %s im %s) {"
                      "   o[get_global_id(0)] = read_imagef(im, s, %s(at[get_global_id(0)]).%s).x; }",
                      declaration, shape->type, flags ? "" : ", sampler_t s", conversion,
                      shape->swizzle));
}

/* gallivm has a path of its own for bytes. */
static cl_mem
ramp(const struct shape *shape)
{
   cl_uchar pixels[MAX_PIXELS][4];
   for (int i = 0; i < MAX_PIXELS; i++)
      memset(pixels[i], 1 + i * 37 % 251, 4);
   return try_image(shape, (cl_image_format){CL_RGBA, CL_UNORM_INT8}, pixels);
}

CASE(far_coordinates_with_a_sampler_argument)
{
   FOR_EACH_SHAPE(shape) {
      if (!takes_sampler(shape))
         continue;
      cl_kernel k = sampling_kernel(shape, NULL, "");
      cl_mem image = ramp(shape);
      for (size_t i = 0; i < 2 * COUNT(modes); i++) {
         const struct mode *mode = &modes[i / 2];
         ARG(k, 3, CREATE(clCreateSampler, context, mode->normalized, mode->addressing,
                          i % 2 ? CL_FILTER_LINEAR : CL_FILTER_NEAREST));
         check_far_points(shape, image, k, mode);
      }
   }
}

CASE(far_coordinates_with_a_constant_sampler)
{
   FOR_EACH_SHAPE(shape) {
      for (size_t i = 0; i < COUNT(modes) && takes_sampler(shape); i++) {
         const char *conversion = modes[i].normalized ? "" : "convert_int4_sat";
         cl_kernel k = sampling_kernel(shape, modes[i].flags, conversion);
         check_far_points(shape, ramp(shape), k, &modes[i]);
      }
   }
}

CASE(an_argument_takes_only_its_own_kind_of_image)
{
   cl_kernel k = kernel_3_0("kernel void k(image2d_t colours, image2d_depth_t depths) {}");
   const cl_image_format format = {CL_RGBA, CL_FLOAT};
   cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 4};
   cl_mem colours = CREATE(clCreateImage, context, 0, &format, &shape, NULL);
   cl_mem depths = CREATE(clCreateImage, context, 0, &((cl_image_format){CL_DEPTH, CL_FLOAT}), &shape, NULL);
   shape.image_type = CL_MEM_OBJECT_IMAGE1D;
   cl_mem line = CREATE(clCreateImage, context, 0, &format, &shape, NULL);
   EQ(clSetKernelArg(k, 1, sizeof(cl_mem), &colours), CL_INVALID_MEM_OBJECT);
   EQ(clSetKernelArg(k, 0, sizeof(cl_mem), &line), CL_INVALID_MEM_OBJECT);
   EQ(clSetKernelArg(k, 0, sizeof(cl_mem), NULL), CL_INVALID_MEM_OBJECT);
   ARG(k, 0, colours);
   ARG(k, 1, depths);
}
