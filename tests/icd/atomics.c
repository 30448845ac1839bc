/* 64-bit atomics, and those of OpenCL C 3.0. */
#include "harness.h"

CASE(long_atomics_carry_between_their_halves)
{
   CHECK(has_extension("cl_khr_int64_extended_atomics"));
   cl_kernel k = kernel("#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n"
                        "#pragma OPENCL EXTENSION cl_khr_int64_extended_atomics : enable\n" SOURCE(
      kernel void k(global long *o) {
         local long sum;
         sum = 0;
         barrier(CLK_LOCAL_MEM_FENCE);
         atom_add(&sum, 0xffffffffl);
         atom_min(&o[1], -(long)get_global_id(0) << 32);
         barrier(CLK_LOCAL_MEM_FENCE);
         if (get_local_id(0) == 0)
            atom_add(&o[0], sum);
      }));
   cl_long results[2];
   cl_mem out = zeroed(sizeof(results));
   ARG(k, 0, out);
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(1024), SIZES(64), NO_EVENTS));
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(results), results, NO_EVENTS));
   EQ(results[0], 1024 * 0xffffffffll);
   EQ(results[1], -(1023ll << 32));
}

static void
compare_and_exchange(const char *const *types)
{
   for (int i = 0; types[i]; i++) {
      char options[64];
      snprintf(options, sizeof(options), "-cl-std=CL3.0 -DT=%s -DA=atomic_%s", types[i], types[i]);
      cl_kernel k = kernel_of(build(SOURCE(
         kernel void k(global int *o) {
            local A total;
            if (get_local_id(0) == 0)
               atomic_init(&total, 0);
            barrier(CLK_LOCAL_MEM_FENCE);
            T seen = atomic_load(&total);
            while (!atomic_compare_exchange_weak(&total, &seen, seen + 3)) {}
            barrier(CLK_LOCAL_MEM_FENCE);
            if (get_local_id(0) == 0)
               atomic_fetch_add((global atomic_int *)o, (int)atomic_exchange(&total, 0));
         }), options));
      EQ(result_of_groups(k, 128, 32), 3 * 128);
   }
}

CASE(narrow_atomic_types_can_be_compared_and_exchanged)
{
   compare_and_exchange((const char *[]){"int", "uint", "float", NULL});
}

CASE(wide_atomic_types_can_be_compared_and_exchanged)
{
   CHECK(has_extension("cl_khr_int64_extended_atomics"));
   compare_and_exchange((const char *[]){"long", "ulong", "double", "size_t", "intptr_t", NULL});
}

/* The work-group that arrives last adds up what the others wrote with ordinary stores. */
CASE(a_release_publishes_ordinary_stores_to_other_work_groups)
{
   CHECK(has_feature("__opencl_c_atomic_order_acq_rel") &&
         has_feature("__opencl_c_atomic_scope_device"));
   cl_kernel k = kernel_3_0(SOURCE(
      int arrive(global atomic_int *count, memory_order order, memory_scope scope) {
         return atomic_fetch_add_explicit(count, 1, order, scope);
      }
      kernel void k(global int *o) {
         const int id = get_global_id(0), items = get_global_size(0);
         o[2 + id] = id;
         if (arrive((global atomic_int *)&o[1], memory_order_acq_rel,
                    memory_scope_device) == items - 1) {
            for (int i = 0; i < items; i++)
               o[0] += o[2 + i];
         }
      }));
   EQ(result_of_groups(k, 4096, 32), 4096 * 4095 / 2);
}

CASE(one_work_item_wins_a_flag)
{
   cl_kernel k = kernel_3_0(SOURCE(
      kernel void k(global int *o) {
         if (!atomic_flag_test_and_set((global atomic_flag *)&o[1]))
            atomic_inc(o);
         atomic_work_item_fence(CLK_GLOBAL_MEM_FENCE, memory_order_seq_cst, memory_scope_device);
         const int flags = CLK_GLOBAL_MEM_FENCE;
         barrier(flags);
         work_group_barrier(get_work_dim(), memory_scope_work_group);
      }));
   EQ(result_of_groups(k, 1024, 64), 1);
}

/* Every sum is exact, so the order does not matter. */
CASE(floats_are_added_subtracted_and_compared_atomically)
{
   const char *const options[] = {"-DT=float -DA=atomic_float", "-DT=double -DA=atomic_double"};
   for (int i = 0; i < 2; i++) {
      char all[64];
      snprintf(all, sizeof(all), "-cl-std=CL3.0 %s", options[i]);
      cl_kernel k = kernel_of(build(SOURCE(
         void apply(A *p, T x) {
            atomic_fetch_add(p, x);
            atomic_fetch_sub_explicit(p + 1, x / 2, memory_order_relaxed);
            atomic_fetch_min(p + 2, 10 - x);
            atomic_fetch_max(p + 3, x / 4);
         }
         kernel void k(global int *o) {
            local A own[4];
            global A *all = (global A *)(o + 2);
            const int id = get_local_id(0);
            if (id < 4)
               atomic_init(own + id, 0);
            barrier(CLK_LOCAL_MEM_FENCE);
            apply(own, id);
            apply(all, id);
            barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);
            const T expected[] = {2016, -1008, -53, 15.75f};
            if (id < 4)
               atomic_add(o, (atomic_load(own + id) == expected[id]) +
                             (atomic_fetch_add(all + id, (T)0) == expected[id]));
         }), all));
      EQ(result_of_groups(k, 64, 64), 8);
   }
}
