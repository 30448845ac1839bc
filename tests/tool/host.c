/* `host COUNT` runs kernel.cl, from `trefoil fuzz --print`, as plain C for each of COUNT
 * work-items. It prints the table that it gave the kernel, and then each result.
 */
#include <stdio.h>
#include <stdlib.h>

#include "../../bench/on_host.h"

/* These kernels' work-items share nothing, so they run in turn. They also have `local` pointers. */
#undef barrier
#define barrier(flags)
#undef local
#define local

#define long int64_t
#include "kernel.cl"
#undef long

#define GROUP_SIZE 32

int
main(int argc, char **argv)
{
   static uint table[256];
   for (uint i = 0; i < 256; i++) {
      table[i] = i % 7 ? (i * 0x9e3779b9 + 0x80000001) >> i % 29 : -(i / 7);
      printf("%u\n", table[i]);
   }

   const uint count = atoi(argv[1]);
   ulong *out = calloc(count, sizeof(*out));
   uint4 *memory = aligned_alloc(16, count * 256);
   on_host.local_size[0] = GROUP_SIZE;
   for (uint id = 0; id < count; id++) {
      item = (struct work_item){{id / GROUP_SIZE}, {id % GROUP_SIZE}};
      k(out, memory, table, 3);
      printf("%llu\n", (unsigned long long)out[id]);
   }
   return 0;
}
