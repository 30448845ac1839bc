/* How the benchmarks measure and report. Each prints lines of a figure's name and its microseconds,
 * which bench.py collects.
 */
#pragma once

#include <math.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#define FAIL(...) (fprintf(stderr, __VA_ARGS__), fputc('\n', stderr), exit(1))

/* The work-items of a small launch, which is one work-group. */
#define SMALL_LAUNCH 64
#define TRANSFER_BYTES (64 << 20)
/* zink's first few batches take several times as long as later ones. */
#define TRANSFER_PASSES 16

static inline double
microseconds(void)
{
   struct timespec now;
   clock_gettime(CLOCK_MONOTONIC, &now);
   return now.tv_sec * 1e6 + now.tv_nsec / 1e3;
}

/* How often to repeat something: `count` times, or a hundredth of that for `bench.py --quick`. */
static inline int
repeats(int count)
{
   return getenv("BENCH_QUICK") ? (count + 99) / 100 : count;
}

static inline void
report(const char *figure, double time)
{
   printf("%s %g\n", figure, time);
}
