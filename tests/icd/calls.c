/* Kernels that are too large to inline, so that llvmpipe gets function calls. */
#include "harness.h"

RUN_ON("llvmpipe")

/* The same text is the kernel's and the host's. It has divergent calls, loops and early returns,
 * pointers into each address space, vectors, and functions that call functions.
 */
#define FUNCTIONS(...)                                                                             \
   __VA_ARGS__                                                                                     \
   static const char functions[] = #__VA_ARGS__;

#define TIMES_4(s)  s s s s
#define TIMES_64(s) TIMES_4(TIMES_4(TIMES_4(s)))
#define PAIR __attribute__((vector_size(4)))
#define GLOBAL
#define LOCAL
#define CONSTANT const

FUNCTIONS(
   typedef unsigned short pair PAIR;
   CONSTANT unsigned table[] = {3, 1, 4, 1, 5, 9, 2, 6};

   pair mix_up(unsigned x, char salt, GLOBAL unsigned *optional)
   {
      if (x % 7 == 0)
         return (pair){1, 2};
      for (unsigned i = 0; i < x % 3; i++)
         x += table[x % 8];
      TIMES_64(x = (x ^ x >> 7) * 31 + salt;)
      return (pair){x + (optional ? *optional : 5), x >> 16};
   }

   void stir(unsigned *own, LOCAL unsigned *shared)
   {
      unsigned rows[2][2] = {{own[0], own[1]}, {own[2], *shared}};
      unsigned x = rows[own[0] % 2][own[1] % 2];
      TIMES_4(TIMES_64(x = (x ^ x >> 9) * 33 + 1;))
      own[x % 3] += x;
      *shared += mix_up(x, 1, 0)[1];
   }

   unsigned run(unsigned id, GLOBAL unsigned *zero, LOCAL unsigned *shared)
   {
      unsigned own[] = {id, 2, 3};
      *shared = id;
      TIMES_4(TIMES_4(
         if (own[0] % 5)
            own[1] += mix_up(own[0], -3, own[1] % 2 ? zero : 0)[0];
         stir(own, shared);
         stir(own, shared);
         own[0] += mix_up(own[1], 7, 0)[1];))
      return own[0] ^ own[1] ^ own[2] ^ *shared;
   })

static void
check(const char *options)
{
   char source[4096];
   snprintf(source, sizeof(source),
            "#define TIMES_4(s) s s s s\n#define TIMES_64(s) TIMES_4(TIMES_4(TIMES_4(s)))\n"
            "#define PAIR __attribute__((ext_vector_type(2)))\n#define CONSTANT constant\n%s"
            "kernel void k(global unsigned *o, local unsigned *shared) {"
            "   o[1 + get_global_id(0)] = run(get_global_id(0), o, shared + get_local_id(0));"
            "}", functions);
   cl_kernel k = kernel_of(build(source, options));
   OK(clSetKernelArg(k, 1, 32 * sizeof(int), NULL));

   /* The generic variant with a sub-group that is not full, and the one for a work-group size. */
   static const size_t ranges[][2] = {{60, 20}, {4096, 32}};
   for (int i = 0; i < 2; i++) {
      cl_mem out = zeroed((1 + ranges[i][0]) * sizeof(int));
      ARG(k, 0, out);
      OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, &ranges[i][0], &ranges[i][1], NO_EVENTS));
      for (unsigned id = 0; id < ranges[i][0]; id++)
         EQ((unsigned)read_int(out, 1 + id), run(id, &(unsigned){0}, &(unsigned){0}));
   }
}

CASE(calls_agree_with_the_host)
{
   check("-DGLOBAL=global -DLOCAL=local");
}

CASE(calls_with_generic_pointers_agree_with_the_host)
{
   check("-cl-std=CL3.0 -DGLOBAL= -DLOCAL=");
}
