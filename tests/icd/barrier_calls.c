/* Kernels with barriers that call functions which are too large to inline. */
#include "harness.h"

RUN_ON("llvmpipe")

enum { ROUNDS = 40, CALLS = 12 };

/* The arguments do not all fit in registers, so they need a stack that is aligned for vectors. */
static cl_kernel
caller(void)
{
   char *source;
   size_t size;
   FILE *text = open_memstream(&source, &size);
   fprintf(text, "uint churn(uint4 x, uint4 y) {"
                 "   uint a = x.s0 + y.s3, b = x.s1 + y.s2, c = x.s2 + y.s1, d = x.s3 + y.s0;");
   for (int i = 0; i < ROUNDS; i++)
      fprintf(text, "a += b ^ c >> %d; b ^= a * 5 + d; c += b >> 3; d ^= c + %d;", i % 13 + 1, i);
   fprintf(text, "return a ^ b ^ c ^ d; }"
                 "kernel void k(global uint *o) {"
                 "   local uint tile[128];"
                 "   uint id = get_local_id(0);"
                 "   tile[id] = id + 3;"
                 "   barrier(CLK_LOCAL_MEM_FENCE);"
                 "   uint h = tile[id ^ 1];");
   for (int i = 0; i < CALLS; i++)
      fprintf(text, "h = churn((uint4)(h), (uint4)(id + %d));", i);
   fprintf(text, "o[id] = h; }");
   fclose(text);
   return kernel(source);
}

CASE(a_call_after_a_barrier_works_with_any_number_of_sub_groups)
{
   cl_uint h = 4;
   for (int call = 0; call < CALLS; call++) {
      cl_uint a = h + call, b = a, c = a, d = a;
      for (int i = 0; i < ROUNDS; i++) {
         a += b ^ c >> (i % 13 + 1);
         b ^= a * 5 + d;
         c += b >> 3;
         d ^= c + i;
      }
      h = a ^ b ^ c ^ d;
   }

   cl_kernel k = caller();
   for (size_t items = 8; items <= 128; items += 8)
      EQ(result_of_groups(k, items, items), (cl_int)h);
}

CASE(only_a_function_uses_private_memory_after_a_barrier)
{
   char *source;
   size_t size;
   FILE *text = open_memstream(&source, &size);
   fprintf(text, "void churn(global uint *o, uint x) {"
                 "   uint own[64];"
                 "   for (uint i = 0; i < 64 + o[1]; i++) own[i] = x + i;");
   for (int i = 0; i < 2 * ROUNDS; i++)
      fprintf(text, "x = (x ^ x >> 7) * 31 + %d;", i);
   fprintf(text, "   atomic_add(o, own[x %% 64] ^ x);"
                 "}"
                 "kernel void k(global uint *o) {"
                 "   barrier(CLK_GLOBAL_MEM_FENCE);");
   for (int i = 0; i < 2 * CALLS; i++)
      fprintf(text, "churn(o, get_local_id(0) * %d);", i + 1);
   fprintf(text, "}");
   fclose(text);

   enum { ITEMS = 48 };
   cl_uint sum = 0;
   for (int call = 0; call < 2 * CALLS; call++) {
      for (cl_uint id = 0; id < ITEMS; id++) {
         const cl_uint first = id * (call + 1);
         cl_uint x = first;
         for (int i = 0; i < 2 * ROUNDS; i++)
            x = (x ^ x >> 7) * 31 + i;
         sum += (first + x % 64) ^ x;
      }
   }
   EQ(result_of_groups(kernel(source), ITEMS, ITEMS), (cl_int)sum);
}
