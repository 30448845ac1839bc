/* Private and local pointers that are cast to a type whose alignment they lack. */
#include "harness.h"

RUN_ON("llvmpipe", "zink")
RUN_AS("dwords", "llvmpipe", "TREFOIL_LOWER=narrow_memory,scratch")

enum { ITEMS = 8, BYTES = 32 };

/* Each work-item fills its bytes, copies a T from `id + 1` to `15 - id`, and writes them all out.
 * `n` is zero, which the compiler cannot know.
 */
static const char source[] = SOURCE(
   kernel void k(global uchar *out, int n, local uchar *odd, local uchar *argument) {
      const int id = get_local_id(0);
      local uchar tile[8 * 32];
      private uchar own[32];
      SPACE uchar *bytes = BYTES;
      for (int i = n; i < 32; i++)
         bytes[i] = i + id;
      const T value = *POINTER(id + 1);
      *POINTER(15 - id) = value;
      for (int i = n; i < 32; i++)
         out[32 * id + i] = bytes[i];
   });

#define PRIVATE "-DSPACE=private -DBYTES=own"
#define LOCAL   "-DSPACE=local -DBYTES=tile+32*id"
#define CAST    "((SPACE T *)(bytes + (at)))"

static void
check(const char *type, size_t size, const char *space, const char *pointer)
{
   char text[2048];
   snprintf(text, sizeof(text), "#define T %s\n#define POINTER(at) %s\n%s", type, pointer, source);
   cl_kernel k = kernel_of(build(text, space));
   cl_mem out = zeroed(ITEMS * BYTES);
   ARG(k, 0, out);
   ARG(k, 1, 0);
   OK(clSetKernelArg(k, 2, 3, NULL));
   OK(clSetKernelArg(k, 3, ITEMS * BYTES, NULL));
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(ITEMS), SIZES(ITEMS), NO_EVENTS));

   cl_uchar got[ITEMS][BYTES], expected[BYTES];
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(got), got, NO_EVENTS));
   for (int id = 0; id < ITEMS; id++) {
      for (int i = 0; i < BYTES; i++)
         expected[i] = i + id;
      memmove(expected + 15 - id, expected + id + 1, size);
      if (memcmp(got[id], expected, BYTES))
         WRONG_VALUE("work-item %d has wrong bytes with %s, %s and %s", id, type, space, pointer);
   }
}

static void
check_every_width(const char *space)
{
   check("ushort", 2, space, CAST);
   check("float", 4, space, CAST);
   check("ulong", 8, space, CAST);
   check("uchar4", 4, space, CAST);
   check("uint4", 16, space, CAST);
}

CASE(private_values_of_every_width)
{
   check_every_width(PRIVATE);
}

CASE(local_values_of_every_width)
{
   check_every_width(LOCAL);
}

CASE(a_local_argument_of_bytes_may_start_anywhere)
{
   check("uint", 4, "-DSPACE=local -DBYTES=argument+32*id", CAST);
}

CASE(pointers_made_from_integers)
{
   check("uint", 4, PRIVATE, "((SPACE T *)((size_t)bytes + (at)))");
   check("uint", 4, LOCAL, "((SPACE T *)((size_t)bytes + (at)))");
}

CASE(pointers_that_have_been_in_memory)
{
   const char *from_array = "((SPACE T *[]){(SPACE T *)(bytes + (at)), 0})[n]";
   check("uint", 4, PRIVATE, from_array);
   check("uint", 4, LOCAL, from_array);
}

CASE(generic_pointers)
{
   SKIP_UNLESS(has_feature("__opencl_c_generic_address_space"), "");
   check("uint", 4, "-cl-std=CL3.0 -DSPACE= -DBYTES=id%2?(uchar*)own:(uchar*)tile+32*id", CAST);
}
