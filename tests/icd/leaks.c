/* Memory, threads and descriptors stay level. SCALE in the environment multiplies the rounds. */
#include <dirent.h>
#include <malloc.h>

#include "harness.h"

struct usage {
   long heap, resident, mappings, threads, descriptors;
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
   const struct mallinfo2 heap = mallinfo2();
   struct usage usage = {heap.uordblks + heap.hblkhd, 0, 0, count_entries("/proc/self/task"), count_entries("/proc/self/fd")};
   FILE *sizes = fopen("/proc/self/statm", "r"), *maps = fopen("/proc/self/maps", "r");
   CHECK(fscanf(sizes, "%*d %ld", &usage.resident) == 1);
   usage.resident *= sysconf(_SC_PAGESIZE);
   for (int c; (c = getc(maps)) != EOF;)
      usage.mappings += c == '\n';
   CHECK(!fclose(sizes) && !fclose(maps));
   return usage;
}

/* Compares the end with the moment when a fifth of the rounds had warmed everything up. */
static void
check_level(void (*round)(void), int rounds)
{
   struct usage warm = {0};
   rounds *= getenv("SCALE") ? atoi(getenv("SCALE")) : 1;
   for (int i = 0; i < rounds; i++) {
      round();
      if (i == rounds / 5)
         warm = measure();
   }

   /* The thread of a queue that has been released may take a moment to go. */
   struct usage end = measure();
   for (int tries = 0; tries < 1000 && end.threads > warm.threads; tries++, end = measure())
      usleep(10000);
   fprintf(stderr, "%d rounds: heap %+ld, resident %+ld, mappings %+ld, threads %+ld, descriptors %+ld\n", rounds, end.heap - warm.heap,
           end.resident - warm.resident, end.mappings - warm.mappings, end.threads - warm.threads, end.descriptors - warm.descriptors);
   CHECK(end.heap - warm.heap < 1 << 20 && end.resident - warm.resident < 16 << 20 && end.mappings - warm.mappings < 32);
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
   ARG(k, 0, count = zeroed(4));
   check_level(launch_a_thousand, 50);
}

static void
live_one_life(void)
{
   context = CREATE(clCreateContext, NULL, 1, devices, remember, NULL);
   queue = CREATE(clCreateCommandQueue, context, devices[0], 0);
   k = kernel(COUNT);
   ARG(k, 0, count = zeroed(1 << 16));
   ARG(k, 1, 7);
   launch(k, 1);
   EQ(read_int(count, 0), 7);
   launch(k, 1);
   OK(clReleaseContext(context) | clReleaseKernel(k) | clReleaseMemObject(count) | clFinish(queue) | clReleaseCommandQueue(queue));
}

CASE(contexts)
{
   check_level(live_one_life, 50);
}
