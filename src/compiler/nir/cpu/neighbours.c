/* Merging the loads, or stores, of neighbouring elements, such as the members of a struct.
 *
 * With the patches, llvmpipe moves a vector with one instruction for each lane, and checks the
 * spacing of its addresses once.
 */

#include "passes.h"

static bool
should_merge(unsigned align_mul, unsigned align_offset, unsigned bit_size, unsigned num_components,
             int64_t hole_size, nir_intrinsic_instr *low, nir_intrinsic_instr *high, void *data)
{
   const nir_def *own[] = {
      nir_intrinsic_infos[low->intrinsic].has_dest ? &low->def : low->src[0].ssa,
      nir_intrinsic_infos[high->intrinsic].has_dest ? &high->def : high->src[0].ssa,
   };
   return hole_size == 0 && num_components <= 4 && bit_size >= 32 && bit_size == own[0]->bit_size &&
          bit_size == own[1]->bit_size;
}

bool
trefoil_merge_neighbours(nir_shader *nir)
{
   const nir_load_store_vectorize_options options = {
      .callback = should_merge,
      .modes = nir_var_mem_global | nir_var_mem_shared,
   };
   return nir_opt_load_store_vectorize(nir, &options);
}
