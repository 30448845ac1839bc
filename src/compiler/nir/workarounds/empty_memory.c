/* For zink and gallivm, up to Mesa 26.2 at least.
 *
 * Both crash on an access to scratch memory of no size, even one that is never reached, and zink on
 * one to shared memory too. A kernel with no such variable still has such an access where it casts
 * a pointer or an integer to that address space.
 */

#include "passes.h"

/* Room for the widest scalar. */
#define LEAST_SIZE 8

static bool
reserve(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   nir_shader *nir = b->shader;
   switch (intr->intrinsic) {
   case nir_intrinsic_load_shared:
   case nir_intrinsic_store_shared:
   case nir_intrinsic_shared_atomic:
   case nir_intrinsic_shared_atomic_swap:
      if (!nir->info.cs.has_variable_shared_mem && !nir->info.shared_size)
         nir->info.shared_size = LEAST_SIZE;
      break;
   case nir_intrinsic_load_scratch:
   case nir_intrinsic_store_scratch:
      nir->scratch_size = MAX2(nir->scratch_size, LEAST_SIZE);
      break;
   default:
      break;
   }
   return false;
}

void
trefoil_reserve_accessed_memory(nir_shader *nir)
{
   nir_shader_intrinsics_pass(nir, reserve, nir_metadata_all, NULL);
}
