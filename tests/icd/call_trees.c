/* Trees of calls that would be huge if they were inlined. llvmpipe keeps functions, and on zink the
 * calls of a function share one copy.
 */
#include <stdbool.h>

#include "harness.h"

#define LANES 20

/* The same text is the kernel's and the host's. */
#define FUNCTIONS(name, ...)                                                                       \
   __VA_ARGS__                                                                                     \
   static const char name[] = STRING(__VA_ARGS__);
#define STRING(...) #__VA_ARGS__

/* What the host has in place of OpenCL's names. */
typedef unsigned uint;
static uint host_id;
static uint
get_global_id(int)
{
   return host_id;
}
static uint
pixel(int, uint x)
{
   return 10 + x % 4;
}
typedef int Image;

static const char prelude[] =
   "#define Image read_only image2d_t\n"
   "uint pixel(Image image, uint x) { return read_imageui(image, (int2)(x % 4, 0)).x; }\n";

/* `body` sets `x` from the work-item's `id`. */
static void
check(const char *functions, const char *body, uint (*model)(uint id))
{
   static char source[1 << 16];
   snprintf(source, sizeof(source),
            "%s%s kernel void k(global uint *o, Image image) {"
            " local uint tile[%d]; uint id = get_global_id(0), x; %s o[id] = x; }",
            prelude, functions, LANES, body);
   cl_kernel k = kernel(source);
   cl_mem out = zeroed(LANES * sizeof(uint));
   const cl_image_format format = {CL_R, CL_UNSIGNED_INT32};
   const cl_image_desc shape = {
      .image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 4, .image_height = 1};
   uint pixels[] = {10, 11, 12, 13};
   ARG(k, 0, out);
   ARG(k, 1, CREATE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &shape, pixels));
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(LANES), SIZES(LANES), NO_EVENTS));
   for (host_id = 0; host_id < LANES; host_id++)
      EQ((uint)read_int(out, host_id), model(host_id));
}

/* Only one path runs, of 8^8. */
#define CASE_OF(below, i) case i: return below(x + i, path / 8, image) ^ i;
#define WIDE(name, below)                                                                          \
   uint name(uint x, uint path, Image image)                                                       \
   {                                                                                               \
      switch (path % 8) {                                                                          \
         CASE_OF(below, 0) CASE_OF(below, 1) CASE_OF(below, 2) CASE_OF(below, 3)                   \
         CASE_OF(below, 4) CASE_OF(below, 5) CASE_OF(below, 6) CASE_OF(below, 7)                   \
      }                                                                                            \
      return 0;                                                                                    \
   }
#define WIDE_TREE(f, leaf)                                                                         \
   uint f##0(uint x, uint path, Image image) { (void)path, (void)image; return leaf; }             \
   WIDE(f##1, f##0) WIDE(f##2, f##1) WIDE(f##3, f##2) WIDE(f##4, f##3)                             \
   WIDE(f##5, f##4) WIDE(f##6, f##5) WIDE(f##7, f##6) WIDE(f##8, f##7)

FUNCTIONS(wide, WIDE_TREE(wide, x * x + get_global_id(0)))
FUNCTIONS(textured, WIDE_TREE(textured, x * pixel(image, x)))

static uint
wide_model(uint id)
{
   return wide8(id, id * 2654435761u, 0);
}

CASE(calls_that_exclude_each_other_reach_the_work_items_id)
{
   check(wide, "x = wide8(id, id * 2654435761u, image);", wide_model);
}

CASE(always_inline_does_not_make_a_tree_huge)
{
   static char forced[sizeof(wide) + 200];
   sprintf(forced,
           "#pragma clang attribute push(__attribute__((always_inline)), apply_to = function)\n"
           "%s\n#pragma clang attribute pop\n", wide);
   check(forced, "x = wide8(id, id * 2654435761u, image);", wide_model);
}

static uint
textured_model(uint id)
{
   return textured8(id, id * 2654435761u, 0);
}

CASE(calls_reach_an_image)
{
   check(textured, "x = textured8(id, id * 2654435761u, image);", textured_model);
}

/* Calls in a row, in branches and in loops, with private pointers and too many parameters. */
#define EIGHT(type, p)  type p##0, type p##1, type p##2, type p##3, type p##4, type p##5,          \
                        type p##6, type p##7
#define TURNED(p)       p##1, p##2, p##3, p##4, p##5, p##6, p##7, p##0
#define SUM(p)          (p##0 + 2 * p##1 + 3 * p##2 + p##3 + p##4 + 5 * p##5 + p##6 + 7 * p##7)
#define PARAMETERS      uint *own, bool flag, EIGHT(uint, a), EIGHT(short, b), EIGHT(char, c),     \
                        EIGHT(long, d)
#define ARGUMENTS(flag) own, flag, TURNED(a), TURNED(b), TURNED(c), TURNED(d)
#define DEEP(name, below)                                                                          \
   uint name(PARAMETERS)                                                                           \
   {                                                                                               \
      uint x = a0;                                                                                 \
      if (flag)                                                                                    \
         x += below(ARGUMENTS(x % 3 == 0));                                                        \
      a1 ^= x;                                                                                     \
      for (uint i = 0; i < x % 3; i++) {                                                           \
         if ((a2 = below(ARGUMENTS(i == 1))) % 5 == 0)                                             \
            return a2;                                                                             \
      }                                                                                            \
      return x % 2 ? below(ARGUMENTS(!flag)) + a3 : below(ARGUMENTS(flag)) * 3;                    \
   }

FUNCTIONS(deep,
   uint deep0(PARAMETERS)
   {
      own[a0 % 2] += flag + get_global_id(0);
      return (uint)(SUM(a) + SUM(b) + SUM(c) + SUM(d)) * 2654435761u >> 7;
   }
   DEEP(deep1, deep0) DEEP(deep2, deep1) DEEP(deep3, deep2) DEEP(deep4, deep3)
   DEEP(deep5, deep4) DEEP(deep6, deep5)

   uint start(uint x)
   {
      uint own[] = {1, 2};
      x = deep6(own, x % 2, x, 1, 2, 3, 4, 5, 6, 7, x % 9, -1, 2, 3, 4, 5, 6, 7,
                x % 7, 1, 2, 3, 4, 5, 6, 7, x % 5, 1, 2, -3, 4, 5, 6, 7);
      return x + own[0] * 3 + own[1];
   })

CASE(calls_in_a_row_with_many_parameters)
{
   check(deep, "x = start(id);", start);
}

static uint
wide_twice(uint id)
{
   host_id = LANES - 1 - id;
   const uint other = host_id % 3 ? wide_model(host_id) : 1;
   host_id = id;
   return wide8(other, other, 0);
}

CASE(work_items_meet_at_a_barrier_between_calls)
{
   check(wide,
         "tile[id] = id % 3 ? wide8(id, id * 2654435761u, image) : 1; barrier(CLK_LOCAL_MEM_FENCE);"
         "x = tile[get_local_size(0) - 1 - id]; x = wide8(x, x, image);",
         wide_twice);
}
