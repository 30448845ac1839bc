/* Memory, threads and descriptors do not grow. SCALE in the environment multiplies the rounds. */
#include <dirent.h>
#include <limits.h>
#include <malloc.h>

#include "harness.h"

/* What a thread's cache of freed blocks holds would count as in use. */
RUN_AS("llvmpipe", "llvmpipe", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")
RUN_AS("zink", "zink", "GLIBC_TUNABLES=glibc.malloc.tcache_count=0")

enum { MIN_STRETCHES = 4, MAX_STRETCHES = 60 };

/* On llvmpipe, less than one allocation. zink's pools never quite settle, and its screen keeps
 * about 800 bytes from zink_descriptors_init for every context that it ever had.
 */
static long
bytes_allowed_per_round(void)
{
   return strcmp(getenv("RUSTICL_ENABLE"), "llvmpipe") ? 2048 : 16;
}

struct usage {
   long resident;
   long mappings;
   long threads;
   long descriptors;
};

static long
count_entries(const char *path)
{
   long count = 0;
   DIR *folder = opendir(path);
   while (readdir(folder))
      count++;
   closedir(folder);
   return count;
}

static struct usage
measure(void)
{
   struct usage usage = {
      .threads = count_entries("/proc/self/task"),
      .descriptors = count_entries("/proc/self/fd"),
   };
   FILE *sizes = fopen("/proc/self/statm", "r");
   FILE *maps = fopen("/proc/self/maps", "r");
   CHECK(fscanf(sizes, "%*d %ld", &usage.resident) == 1);
   usage.resident *= sysconf(_SC_PAGESIZE);
   for (int c; (c = getc(maps)) != EOF;)
      usage.mappings += c == '\n';
   CHECK(!fclose(sizes) && !fclose(maps));
   return usage;
}

/* The least that the heap holds after any of some rounds. What other threads have yet to free
 * comes and goes, and a leak stays.
 */
static long
lowest_heap(void (*round)(void), int rounds)
{
   long lowest = LONG_MAX;
   for (int i = 0; i < rounds; i++) {
      round();
      const struct mallinfo2 heap = mallinfo2();
      const long used = heap.uordblks + heap.hblkhd;
      if (used < lowest)
         lowest = used;
   }
   return lowest;
}

/* A pool or a table grows now and then, and a leak grows in every stretch of rounds. So there must
 * be some stretch in which the heap does not grow.
 */
static void
check_level(void (*round)(void), int stretch)
{
   stretch *= getenv("SCALE") ? atoi(getenv("SCALE")) : 1;
   long heap = lowest_heap(round, stretch);
   const struct usage warm = measure();

   int is_level = 0;
   for (int i = 0; i < MIN_STRETCHES || !is_level; i++) {
      CHECK(i < MAX_STRETCHES);
      const long growth = lowest_heap(round, stretch) - heap;
      fprintf(stderr, "heap %+ld over %d rounds\n", growth, stretch);
      heap += growth;
      is_level |= labs(growth) < stretch * bytes_allowed_per_round();
   }

   /* The thread of a queue that has been released may take a moment to exit. */
   struct usage end = measure();
   for (int tries = 0; tries < 1000 && end.threads > warm.threads; tries++) {
      usleep(10000);
      end = measure();
   }
   fprintf(stderr, "resident %+ld, mappings %+ld, threads %+ld, descriptors %+ld\n",
           end.resident - warm.resident, end.mappings - warm.mappings, end.threads - warm.threads,
           end.descriptors - warm.descriptors);
   CHECK(end.resident - warm.resident < 16 << 20);
   CHECK(end.mappings - warm.mappings < 32);
   CHECK(end.threads <= warm.threads && end.descriptors <= warm.descriptors);
}

#define COUNT "kernel void k(global int *count, int by) { *count += by; }"

static cl_kernel k;
static cl_mem count;

static void
launch_a_thousand(void)
{
   const int before = read_int(count, 0);
   for (int i = 0; i < 1000; i++) {
      cl_event event;
      ARG(k, 1, i % 2);
      OK(clEnqueueTask(queue, k, 0, NULL, i % 4 ? NULL : &event));
      if (i % 4 == 0)
         OK(clReleaseEvent(event));
   }
   EQ(read_int(count, 0), before + 500);
}

CASE(launches)
{
   k = kernel(COUNT);
   count = zeroed(4);
   ARG(k, 0, count);
   check_level(launch_a_thousand, 10);
}

static void
live_one_life(void)
{
   context = CREATE(clCreateContext, NULL, 1, devices, remember, NULL);
   queue = CREATE(clCreateCommandQueue, context, devices[0], 0);
   k = kernel(COUNT);
   count = zeroed(1 << 16);
   ARG(k, 0, count);
   ARG(k, 1, 7);
   launch(k, 1);
   EQ(read_int(count, 0), 7);
   launch(k, 1);
   OK(clReleaseContext(context));
   OK(clReleaseKernel(k));
   OK(clReleaseMemObject(count));
   OK(clFinish(queue));
   OK(clReleaseCommandQueue(queue));
}

CASE(contexts)
{
   check_level(live_one_life, 10);
}
