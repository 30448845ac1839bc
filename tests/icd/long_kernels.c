/* Kernels that are long enough to be compiled in another way than short ones. */
#include "harness.h"

enum { ITEMS = 24 };

static char *source;
static size_t source_size;
static FILE *text;

#define ADD(...) fprintf(text, __VA_ARGS__)
#define BARRIER  "barrier(CLK_LOCAL_MEM_FENCE);"

/* The kernel's result is `v`, which starts as its local id. `n` is zero. */
static void
start_kernel(void)
{
   text = open_memstream(&source, &source_size);
   ADD("kernel void k(global uint *o, uint n) {"
       "   local uint tile[%d];"
       "   const uint id = get_local_id(0);"
       "   uint v = id;",
       ITEMS);
}

static void
expect(const cl_uint *expected)
{
   ADD("o[id] = v; }");
   fclose(text);
   cl_kernel k = kernel(source);
   cl_mem out = zeroed(ITEMS * sizeof(cl_uint));
   ARG(k, 0, out);
   ARG(k, 1, 0);
   OK(clEnqueueNDRangeKernel(queue, k, 1, NULL, SIZES(ITEMS), SIZES(ITEMS), NO_EVENTS));
   for (int id = 0; id < ITEMS; id++)
      EQ((cl_uint)read_int(out, id), expected[id]);
}

CASE(many_local_atomics_give_their_old_values)
{
   enum { ROUNDS = 25 };
   start_kernel();
   ADD("tile[id] = id;" BARRIER);
   for (int i = 0; i < ROUNDS; i++) {
      ADD("v += atomic_add(tile + id, v ^ %d);"
          "v ^= atomic_max(tile + id, v * 3);"
          "if (v & 4) v += atomic_cmpxchg(tile + id, tile[id] + (v & 1), %d);",
          i, i);
   }

   cl_uint expected[ITEMS];
   for (cl_uint id = 0; id < ITEMS; id++) {
      cl_uint v = id, cell = id, old;
      for (int i = 0; i < ROUNDS; i++) {
         old = cell, cell += v ^ i, v += old;
         old = cell, cell = cell > v * 3 ? cell : v * 3, v ^= old;
         if (v & 4)
            old = cell, cell = v & 1 ? cell : (cl_uint)i, v += old;
      }
      expected[id] = v;
   }
   expect(expected);
}

CASE(many_local_atomics_lose_no_update)
{
   enum { ROUNDS = 4 * ITEMS };
   start_kernel();
   ADD("tile[id] = 0;" BARRIER);
   for (int i = 0; i < ROUNDS; i++)
      ADD("atomic_add(tile + (id / 4 + %d) %% %d, id);", i, ITEMS);
   ADD(BARRIER "v = tile[id];");

   cl_uint expected[ITEMS];
   for (int id = 0; id < ITEMS; id++)
      expected[id] = 4 * ITEMS * (ITEMS - 1) / 2;
   expect(expected);
}

CASE(a_chain_of_sums_and_products_crosses_barriers)
{
   enum { ROUNDS = 60 };
   start_kernel();
   for (int i = 0; i < ROUNDS; i++) {
      ADD("v = v * 9 + %d;" BARRIER, i);
      if (i % 7 == 0)
         ADD("v = %d - (v + id) * 5;", i);
      if (i % 25 == 24)
         ADD("v = (v << 1) - %d;", i);
   }

   cl_uint expected[ITEMS];
   for (cl_uint id = 0; id < ITEMS; id++) {
      cl_uint v = id;
      for (int i = 0; i < ROUNDS; i++) {
         v = v * 9 + i;
         if (i % 7 == 0)
            v = i - (v + id) * 5;
         if (i % 25 == 24)
            v = (v << 1) - i;
      }
      expected[id] = v;
   }
   expect(expected);
}

/* Values, a condition and a private array live across the barriers, which are in a loop. */
CASE(work_items_exchange_values_at_many_barriers)
{
   enum { TURNS = 2, ROUNDS = 100 };
   start_kernel();
   ADD("uint own[4] = {1, 2, 3, 4};"
       "const bool is_odd = id & 1;"
       "for (uint turn = n; turn < %d; turn++) {",
       TURNS);
   for (int i = 0; i < ROUNDS; i++) {
      ADD("tile[id] = v;" BARRIER "v = v * 6 + tile[(id + %d) %% %d];", i, ITEMS);
      if (i % 10 == 0)
         ADD("if (is_odd) own[v %% 4] += v + turn; v ^= own[v / 4 %% 4];");
      ADD(BARRIER);
   }
   ADD("}");

   cl_uint v[ITEMS], tile[ITEMS], own[ITEMS][4];
   for (int id = 0; id < ITEMS; id++) {
      v[id] = id;
      memcpy(own[id], (cl_uint[]){1, 2, 3, 4}, sizeof(own[id]));
   }
   for (int turn = 0; turn < TURNS; turn++) {
      for (int i = 0; i < ROUNDS; i++) {
         memcpy(tile, v, sizeof(tile));
         for (int id = 0; id < ITEMS; id++) {
            v[id] = v[id] * 6 + tile[(id + i) % ITEMS];
            if (i % 10 == 0) {
               own[id][v[id] % 4] += id & 1 ? v[id] + turn : 0;
               v[id] ^= own[id][v[id] / 4 % 4];
            }
         }
      }
   }
   expect(v);
}

ALSO_AS("softpipe", "softpipe")
CASE(a_kernel_has_more_values_than_16_bits_can_number)
{
   enum { STEPS = 100, CALLS = 90 };
   text = open_memstream(&source, &source_size);
   ADD("uint mix_up(uint v, uint n) {");
   for (int i = 0; i < STEPS; i++)
      ADD("v = (v ^ v >> 7) * 5 + n;");
   ADD("return v; }"
       "kernel void k(global uint *o, uint n) { const uint id = get_local_id(0); uint v = id;");
   for (int i = 0; i < CALLS; i++)
      ADD("v = mix_up(v, n + %d);", i);

   cl_uint expected[ITEMS];
   for (cl_uint id = 0; id < ITEMS; id++) {
      expected[id] = id;
      for (int i = 0; i < STEPS * CALLS; i++)
         expected[id] = (expected[id] ^ expected[id] >> 7) * 5 + i / STEPS;
   }
   expect(expected);
}
