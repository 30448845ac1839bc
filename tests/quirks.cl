/* Kernels for quirks.rs. With a row's name defined, `k` compiles differently without that row. */

kernel void store_one(global int *out) { *out = 1; }

#define TIMES_4(f, n)  f(n) f(n + 1) f(n + 2) f(n + 3)
#define TIMES_16(f, n) TIMES_4(f, n) TIMES_4(f, n + 4) TIMES_4(f, n + 8) TIMES_4(f, n + 12)
#define TIMES_80(f)    TIMES_16(f, 0) TIMES_16(f, 16) TIMES_16(f, 32) TIMES_16(f, 48) TIMES_16(f, 64)

kernel void k(global int *ints, global float *floats, global uchar4 *bytes, int n)
{
   const size_t id = get_global_id(0);
#if defined(one_clock) && defined(__opencl_c_kernel_clock_scope_device)
   ints[id] = 1;
#elif defined(int64_atomics) && defined(cl_khr_int64_base_atomics)
   ints[id] = 1;
#elif defined(compute_flushes_denormals) && defined(cl_khr_fp64)
   ints[id] = 1;
#elif defined(software) || defined(ieee_floats)
   floats[id] /= floats[0];
#elif defined(sets_lower_ffma_needlessly)
   floats[id] = fma(floats[id], floats[0], floats[1]);
#elif defined(private_memory_on_stack)
   /* More than a GPU is assumed to have, and less than a thread's stack. */
   int array[(512 << 10) / sizeof(int) + 1];
   array[ints[id]] = 1;
   ints[id] = array[n];
#elif defined(serial_subgroups)
   ints[id] = 1;
   barrier(CLK_GLOBAL_MEM_FENCE);
   ints[id] = ints[0];
#elif defined(gathers_components)
   bytes[id] += bytes[0];
#elif defined(moves_vectors_by_lane)
   ints[2 * id] = n;
   ints[2 * id + 1] = n;
#elif defined(unrolls_shared_atomics)
   local int counters[80];
#define COUNT(i) atomic_add(&counters[i], ints[id]);
   TIMES_80(COUNT)
   ints[id] = counters[n];
#elif defined(hoists_every_constant)
   int x = ints[id];
#define CASE(i)                                                                                    \
   case i:                                                                                         \
      x = ((x ^ (1000 + (i))) * (2001 + 2 * (i)) & ~(3000 + (i))) + 4000 + (i);                    \
      ints[x] = 5000 + (i);                                                                        \
      break;
   for (int i = 0; i < n; i++)
      switch (x & 127) { TIMES_80(CASE) }
#endif
}
