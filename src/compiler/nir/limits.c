/* The limits of a driver that Gallium has no dependable cap for. docs/limits.md has the same
 * numbers.
 */

#include <pthread.h>

#include "passes.h"
#include "pipe/p_screen.h"

/* The most that GPUs commonly give an invocation. */
#define GPU_PRIVATE_SIZE (512 << 10)

/* LP_MAX_TGSI_NESTING, less the levels that later passes and gallivm add. */
#define GALLIVM_DEPTH 76

uint32_t
trefoil_max_private_size(bool on_stack, uint32_t subgroup_size)
{
   pthread_attr_t attributes;
   if (!on_stack || pthread_attr_init(&attributes) != 0)
      return GPU_PRIVATE_SIZE;

   /* A thread's default stack follows `ulimit -s`. */
   size_t stack_size = 0;
   pthread_attr_getstacksize(&attributes, &stack_size);
   pthread_attr_destroy(&attributes);
   const unsigned lanes = MAX2(subgroup_size, 8);
   return MIN2(stack_size / 8 * 7 / lanes, 1 << 20);
}

static bool
is_narrow(nir_src *src, void *data)
{
   return nir_src_bit_size(*src) < 64;
}

/* Arithmetic is lowered, but a driver with no 64-bit types cannot load or store one. */
static bool
find_wide_access(nir_builder *b, nir_intrinsic_instr *intr, void *found)
{
   if (!nir_foreach_src(&intr->instr, is_narrow, NULL) ||
       (nir_intrinsic_infos[intr->intrinsic].has_dest && intr->def.bit_size == 64))
      *(bool *)found = true;
   return false;
}

bool
trefoil_check_limits(nir_shader *nir, const struct trefoil_target *target,
                     const struct clc_logger *logger)
{
   const struct pipe_screen *screen = target->screen;
   if (nir->scratch_size > target->max_private_size) {
      clc_error(logger, "it needs %u bytes of private memory, and the device has %u\n",
                nir->scratch_size, target->max_private_size);
      return false;
   }

   bool is_wide = false;
   if (!screen->caps.int64 && !screen->caps.doubles && screen->compute_caps.address_bits == 32)
      nir_shader_intrinsics_pass(nir, find_wide_access, nir_metadata_all, &is_wide);
   if (is_wide) {
      clc_error(logger, "it uses long or ulong, which the device does not have\n");
      return false;
   }

   if (!target->limited_nesting || !trefoil_nests_deeper_than(nir, GALLIVM_DEPTH))
      return true;
   NIR_PASS(_, nir, trefoil_flatten_ifs, GALLIVM_DEPTH);
   if (trefoil_nests_deeper_than(nir, GALLIVM_DEPTH)) {
      clc_error(logger, "its loops, and the branches round them, nest more than %u deep\n",
                GALLIVM_DEPTH);
      return false;
   }
   return true;
}
