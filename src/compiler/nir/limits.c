/* The limits of a driver that Gallium has no dependable cap for.
 * docs/reference/limits.md has the same numbers.
 */

#include <pthread.h>

#include "passes.h"
#include "pipe/p_screen.h"

/* The most that GPUs commonly give an invocation. */
#define GPU_PRIVATE_SIZE (512 << 10)

/* Half of the temporaries that TGSI's interpreter has, where each dword takes one. */
#define ARRAY_PRIVATE_SIZE (8 << 10)

/* The most levels that lowerings add, with the search for an index in the largest array. */
#define LOWERED_DEPTH 13

/* LP_MAX_TGSI_NESTING, less the levels that later passes and gallivm add. */
#define GALLIVM_DEPTH 76

uint32_t
trefoil_max_private_size(bool on_stack, bool large_on_heap, uint32_t subgroup_size)
{
   pthread_attr_t attributes;
   if (!on_stack || pthread_attr_init(&attributes) != 0)
      return GPU_PRIVATE_SIZE;

   /* A thread's default stack follows `ulimit -s`. */
   size_t stack_size = 0;
   pthread_attr_getstacksize(&attributes, &stack_size);
   pthread_attr_destroy(&attributes);

   /* A driver that can use the heap offers as much with wide subgroups as with eight lanes. */
   const unsigned lanes = large_on_heap ? 8 : MAX2(subgroup_size, 8);
   return MIN2(stack_size / 8 * 7 / lanes, 1 << 20);
}

static unsigned
max_depth(const struct trefoil_target *target)
{
   unsigned depth = target->quirks.limited_nesting ? GALLIVM_DEPTH : UINT_MAX;

   /* Drivers for OpenCL put a number in this cap that they have no trouble going beyond. */
   const unsigned cap = target->screen->shader_caps[MESA_SHADER_COMPUTE].max_control_flow_depth;
   if (target->lower & TREFOIL_LOWER_STAGE && cap > LOWERED_DEPTH)
      depth = MIN2(depth, cap - LOWERED_DEPTH);
   return depth;
}

bool
trefoil_check_limits(nir_shader *nir, const struct trefoil_target *target,
                     const struct clc_logger *logger)
{
   const uint32_t max_private_size =
      target->lower & TREFOIL_LOWER_SCRATCH ? ARRAY_PRIVATE_SIZE : target->max_private_size;
   if (nir->scratch_size > max_private_size) {
      clc_error(logger, "it needs %u bytes of private memory, and the device has %u\n",
                nir->scratch_size, max_private_size);
      return false;
   }

   const unsigned depth = max_depth(target);
   if (!trefoil_nests_deeper_than(nir, depth))
      return true;
   NIR_PASS(_, nir, trefoil_flatten_ifs, depth);
   if (trefoil_nests_deeper_than(nir, depth)) {
      clc_error(logger, "its loops, and the branches round them, nest more than %u deep\n", depth);
      return false;
   }
   return true;
}
