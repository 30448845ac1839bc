/* A work-group that waits for another one, as in a scan that looks back. If the load that polls is
 * hoisted out of its loop, the case hangs.
 */
#include "harness.h"

enum { ITEMS = 16 };

/* The group that starts first sets the flags. It gives the other one a chance to reach its loop,
 * but does not depend on that, so this ends however the groups are scheduled.
 */
static const char head[] = SOURCE(
   typedef struct { int set, others[5]; } record;

   kernel void k(global int *state) {
      local int ticket;
      const size_t id = get_local_id(0);
      global int *flags = state + 16;
      if (id == 0)
         ticket = atomic_inc(state + 1);
      barrier(CLK_LOCAL_MEM_FENCE);
      int seen = 0;
      if (ticket == 0) {
         for (int i = 0; i < 60000 && atomic_add(state + 2, 0) == 0; i++) {}
         for (int i = 0; i < 1000; i++)
            atomic_inc(state + 3);
         atomic_xchg(flags + id, 7);
         return;
      }
      atomic_inc(state + 2););

static void
poll_with(const char *loop, const char *options)
{
   char source[2048];
   snprintf(source, sizeof(source), "%s %s atomic_add(state, seen); }", head, loop);
   cl_kernel k = kernel_of(build(source, options));
   for (int attempt = 0; attempt < 4; attempt++)
      EQ(result_of_groups(k, 2 * ITEMS, ITEMS), 7 * ITEMS);
}

CASE(a_volatile_load_from_a_uniform_address_polls)
{
   poll_with("while (!(seen = *(volatile global int *)flags)) {}", "");
}

CASE(a_volatile_load_from_divergent_addresses_polls)
{
   poll_with("while (!(seen = ((volatile global int *)flags)[id])) {}", "");
   poll_with("while (!(seen = ((volatile global int *)flags)[id * id % 16])) {}", "");
}

CASE(a_volatile_load_before_the_loop_does_not_stand_for_the_one_in_it)
{
   poll_with("volatile global int *flag = flags; seen = *flag; while (!seen) seen = *flag;", "");
}

CASE(a_loop_that_only_polls_is_kept)
{
   poll_with("while (!*(const volatile global int *)flags) {} seen = atomic_add(flags, 0);", "");
}

CASE(volatile_vectors_and_structs_poll)
{
   poll_with("while (!(seen = (*(volatile global int4 *)flags).z)) {}", "");
   poll_with("record r; do { r = *(volatile global record *)flags; } while (!(seen = r.set));", "");
}

CASE(a_plain_load_polls_beside_a_fence)
{
   poll_with("while (!(seen = *flags)) mem_fence(CLK_GLOBAL_MEM_FENCE);", "");
}

CASE(a_relaxed_atomic_load_polls)
{
   poll_with("while (!(seen = atomic_load_explicit((global atomic_int *)flags,"
             "                                     memory_order_relaxed, memory_scope_device))) {}",
             "-cl-std=CL3.0");
}

CASE(a_volatile_load_through_a_generic_pointer_polls)
{
   poll_with("volatile int *flag = ticket > 5 ? (int *)&ticket : (int *)flags;"
             "while (!(seen = *flag)) {}",
             "-cl-std=CL3.0");
}
