/* Kernels that compute an undefined value. llvmpipe contains the damage, with or without its
 * patches: it discards an access beyond local memory, and takes one side of a branch.
 */
#include "harness.h"

RUN_ON("llvmpipe")

enum { WORK_ITEMS = 16 };

/* Stores to and loads from a local array at `index`, an expression of the local id `i` and of `n`,
 * which is 0. The work-group size is required, so that the compiler can bound `i`.
 */
static void
check_access_is_contained(const char *index)
{
   char source[512];
   snprintf(source, sizeof(source),
            "kernel __attribute__((reqd_work_group_size(%d, 1, 1)))\n"
            "void k(global int *out, uint n) {\n"
            "   local int array[1024];\n"
            "   uint i = get_local_id(0);\n"
            "   array[%s] = 1;\n"
            "   barrier(CLK_LOCAL_MEM_FENCE);\n"
            "   out[1 + i] = array[%s];\n"
            "   out[0] = 42;\n"
            "}\n",
            WORK_ITEMS, index, index);
   cl_kernel k = kernel(source);
   ARG(k, 1, (cl_uint)0);
   EQ(result_of_groups(k, WORK_ITEMS, WORK_ITEMS), 42);
}

/* gallivm gives ~0 for these, and the shift keeps that far from the array in either direction. */
CASE(local_index_from_a_remainder_by_zero)
{
   check_access_is_contained("i % (n & 15u) >> 4");
   check_access_is_contained("(i % (n & 15u) >> 4) + i");
}

CASE(local_index_from_a_division_by_zero)
{
   check_access_is_contained("i / n >> 4");
   check_access_is_contained("i & 1 ? i / n >> 4 : i");
}

CASE(uniform_local_index_from_a_division_by_zero)
{
   check_access_is_contained("7u % (n & 15u) >> 4");
   check_access_is_contained("7u / n >> 4");
}

CASE(branch_on_an_undefined_value)
{
   static const char *const conditions[] = {"unset > n", "unset * n == 3", "(int)(1e30f * n) > 0"};
   for (size_t i = 0; i < sizeof(conditions) / sizeof(*conditions); i++) {
      char source[512];
      snprintf(source, sizeof(source),
               "kernel void k(global int *out, int n) {\n"
               "   int unset;\n"
               "   if (%s) atomic_add(out, 40); else atomic_sub(out, -40);\n"
               "   atomic_add(out, 2);\n"
               "}\n",
               conditions[i]);
      cl_kernel k = kernel(source);
      ARG(k, 1, 1);
      EQ(result_of(k), 42);
   }
}
