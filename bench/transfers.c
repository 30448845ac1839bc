/* The least time that each kind of transfer takes for 64 MiB. Results are checked. */
#include "host.h"

static const int pattern[] = {1, 2, 3, 4};
static cl_mem source, destination;
static int *written, *read_back;

static void
enqueue_fill(void)
{
   OK(clEnqueueFillBuffer(queue, destination, pattern, 4, 0, TRANSFER_BYTES, NO_EVENTS));
}

static void
check_fill(void)
{
   check_sums(queue, destination, pattern[0]);
}

static void
enqueue_wide_fill(void)
{
   OK(clEnqueueFillBuffer(queue, destination, pattern, 16, 0, TRANSFER_BYTES, NO_EVENTS));
}

static void
check_wide_fill(void)
{
   check_sums(queue, destination, pattern[3]);
}

static void
enqueue_write(void)
{
   OK(clEnqueueWriteBuffer(queue, source, CL_FALSE, 0, TRANSFER_BYTES, written, NO_EVENTS));
}

static void
enqueue_copy(void)
{
   OK(clEnqueueCopyBuffer(queue, source, destination, 0, 0, TRANSFER_BYTES, NO_EVENTS));
}

static void
enqueue_read(void)
{
   OK(clEnqueueReadBuffer(queue, destination, CL_FALSE, 0, TRANSFER_BYTES, read_back, NO_EVENTS));
}

/* This covers the write and the copy too. */
static void
check_read(void)
{
   if (memcmp(written, read_back, TRANSFER_BYTES))
      FAIL("what was read differs from what was written");
   memset(read_back, 0, TRANSFER_BYTES);
}

static const struct figure {
   const char *name;
   void (*enqueue)(void);
   void (*check)(void);
} figures[] = {
   {"transfer.fill", enqueue_fill, check_fill},
   {"transfer.wide_fill", enqueue_wide_fill, check_wide_fill},
   {"transfer.write", enqueue_write, NULL},
   {"transfer.copy", enqueue_copy, NULL},
   {"transfer.read", enqueue_read, check_read},
};

int
main(void)
{
   open_device();
   source = new_buffer(TRANSFER_BYTES, NULL);
   destination = new_buffer(TRANSFER_BYTES, NULL);
   written = malloc(TRANSFER_BYTES);
   read_back = calloc(TRANSFER_BYTES, 1);
   for (size_t i = 0; i < TRANSFER_BYTES / sizeof(int); i++)
      written[i] = i;

   for (size_t i = 0; i < ARRAY_SIZE(figures); i++) {
      const struct figure *figure = &figures[i];
      double best = INFINITY;
      for (int pass = 0; pass < repeats(TRANSFER_PASSES); pass++) {
         const double start = microseconds();
         figure->enqueue();
         OK(clFinish(queue));
         best = fmin(best, microseconds() - start);
      }
      if (figure->check)
         figure->check();
      report(figure->name, best);
   }
   return 0;
}
