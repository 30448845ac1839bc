/* Enough of OpenCL C to run a kernel's own source on the host, which gives its expected results. */
#pragma once

#include <pthread.h>
#include <stddef.h>
#include <stdint.h>
#include <tgmath.h>

#define uchar uint8_t
#define ushort uint16_t
#define uint uint32_t
#define ulong uint64_t
typedef uchar uchar4 __attribute__((vector_size(4)));
typedef uint uint4 __attribute__((vector_size(16)));
typedef float float4 __attribute__((vector_size(16)));

#define kernel static
#define global
#define local static
#define min(a, b) ((a) < (b) ? (a) : (b))
#define max(a, b) ((a) > (b) ? (a) : (b))
#define clamp(x, low, high) min(max(x, low), high)
#define rotate(x, by) ((x) << (by) | (x) >> (32 - (by)))
#define rsqrt(x) (1 / sqrt(x))
#define as_uint(x) (union { float number; uint bits; }){x}.bits
#define atomic_inc(pointer) __atomic_fetch_add(pointer, 1, __ATOMIC_RELAXED)
#define convert_float4(x) __builtin_convertvector(x, float4)

static inline uchar4
convert_uchar4_sat(float4 x)
{
   for (int i = 0; i < 4; i++)
      x[i] = clamp(x[i], 0, 255);
   return __builtin_convertvector(x, uchar4);
}

static _Thread_local struct work_item {
   size_t group_id[2], local_id[2];
} item;

static struct {
   void (*function)(void *out, const void *in, int n);
   void *out;
   const void *in;
   int n;
   size_t global_size[2], offset[2], local_size[2];
   pthread_barrier_t barrier;
} on_host;

#define get_group_id(axis) item.group_id[axis]
#define get_local_id(axis) item.local_id[axis]
#define get_local_size(axis) on_host.local_size[axis]
#define get_global_size(axis) on_host.global_size[axis]
#define get_global_id(axis) \
   (on_host.offset[axis] + get_group_id(axis) * get_local_size(axis) + get_local_id(axis))
#define barrier(flags) pthread_barrier_wait(&on_host.barrier)

static void *
run_work_item(void *ids)
{
   item = *(struct work_item *)ids;
   on_host.function(on_host.out, on_host.in, on_host.n);
   return NULL;
}

/* Each work-item is a thread. */
static void
run_work_group(size_t x, size_t y)
{
   const size_t width = on_host.local_size[0], count = width * on_host.local_size[1];
   struct work_item items[count];
   pthread_t threads[count];
   pthread_barrier_init(&on_host.barrier, NULL, count);
   for (size_t i = 0; i < count; i++) {
      items[i] = (struct work_item){{x, y}, {i % width, i / width}};
      pthread_create(&threads[i], NULL, run_work_item, &items[i]);
   }
   for (size_t i = 0; i < count; i++)
      pthread_join(threads[i], NULL);
   pthread_barrier_destroy(&on_host.barrier);
}
