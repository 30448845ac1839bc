/* The generic address space. */
#include "harness.h"

CASE(each_work_item_picks_an_address_space_at_run_time)
{
   cl_kernel k = kernel_3_0(SOURCE(
      kernel void k(global int *o, local int *given) {
         local int shared[32];
         int own[2] = {0, 0};
         const int id = get_local_id(0), which = id % 4;
         global int *mine = &o[1 + get_global_id(0)];
         int *pointers[] = {mine, &shared[id], &given[id], &own[id / 4 % 2]};
         int *p = pointers[which];
         *p = id;
         *p += 100;
         const int direct = which == 0 ? *mine :
                            which == 1 ? shared[id] :
                            which == 2 ? given[id] : own[0] + own[1];
         if (direct == id + 100 && p != NULL && to_global(p) == (which == 0 ? mine : NULL) &&
             (to_local(p) != NULL) == (which == 1 || which == 2) &&
             (to_private(p) != NULL) == (which == 3) &&
             (which != 1 || get_fence(p) == CLK_LOCAL_MEM_FENCE))
            atomic_inc(o);
      }));
   OK(clSetKernelArg(k, 1, 32 * sizeof(int), NULL));
   EQ(result_of_groups(k, 64, 32), 64);
}

CASE(a_whole_work_group_picks_one_and_built_ins_follow)
{
   cl_kernel k = kernel_3_0(SOURCE(
      typedef struct { int count; float whole; } pair;
      kernel void k(global int *o) {
         local pair shared;
         pair own;
         pair *p = get_group_id(0) == 0 ? (pair *)&o[2] :
                   get_group_id(0) == 1 ? (pair *)&shared : &own;
         *p = (pair){4, 0};
         atomic_fetch_add((atomic_int *)&p->count, 1);
         const float part = fract(2.5f + o[1], &p->whole);
         const pair copy = *p;
         atomic_add(o, (int)(copy.count + 10 * copy.whole + 1000 * part));
      }));
   EQ(result_of_groups(k, 3, 1), 3 * 525);
}

CASE(a_choice_between_two_arguments)
{
   cl_kernel k = kernel_3_0(SOURCE(
      kernel void k(global atomic_int *o, local atomic_int *given) {
         atomic_store(given, 0);
         atomic_fetch_add(get_group_id(0) % 2 ? (atomic_int *)given : (atomic_int *)o, 1);
         atomic_fetch_add(o, 10 * atomic_load(given));
      }));
   OK(clSetKernelArg(k, 1, sizeof(int), NULL));
   EQ(result_of_groups(k, 5, 1), 23);
}

CASE(null_is_null_in_every_address_space)
{
   EQ(result_of(kernel_3_0(SOURCE(
      kernel void k(global int *o) {
         local int first;
         local int *none = *o ? &first : NULL, *some = *o ? NULL : &first;
         int *p = none, *q = some;
         *q = 7;
         *o = (p == NULL) + 10 * (q != NULL) + 100 * (p ? *p : first);
      }))), 711);
}

CASE(a_cast_that_is_never_reached_may_be_to_the_wrong_space)
{
   EQ(result_of(kernel_3_0(SOURCE(
      void store(int *p, int is_local) {
         if (is_local)
            *(local int *)p = 1;
         else
            *(global int *)p = 2;
      }
      kernel void k(global int *o) { store(o, *o); }))), 2);
}

CASE(a_loop_walks_private_and_local_memory)
{
   EQ(result_of(kernel_3_0(SOURCE(
      int sum(const int *p, const int *end) {
         int total = 0;
         while (p < end)
            total += *p++;
         return total;
      }
      kernel void k(global int *o) {
         local int shared[3];
         int own[] = {1, 2, 3, 4};
         shared[0] = shared[1] = shared[2] = 100;
         *o = sum(own + *o, own + 4) + sum(shared + *o, shared + 3);
      }))), 310);
}

CASE(a_kernel_may_end_with_a_store_to_any_space)
{
   const char *source = "kernel void k(global int *o) { *(int *)((size_t)(int *)o ^ *o) = 5; }";
   EQ(result_of(kernel_3_0(source)), 5);
}
