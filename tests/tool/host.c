/* `host COUNT` runs kernel.cl, from `trefoil fuzz --print`, as plain C for each of COUNT
 * work-items. It prints the table that it gave the kernel, and then each result.
 */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

static uint32_t work_item;

#define kernel
#define global
#define local
#define long int64_t
#define uchar uint8_t
#define ushort uint16_t
#define uint uint32_t
#define ulong uint64_t
#define barrier(flags)
#define get_global_id(axis) work_item
#define get_local_id(axis) (work_item % 32)
#define as_uint(x) (union { float number; uint bits; }){x}.bits
typedef uint uint4 __attribute__((vector_size(16)));

#include "kernel.cl"
#undef long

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
   for (work_item = 0; work_item < count; work_item++) {
      k(out, memory, table, 3);
      printf("%llu\n", (unsigned long long)out[work_item]);
   }
   return 0;
}
