/* For nir_opt_dead_write_vars, in Mesa 26.1, on every driver.
 *
 * It asserts if a kernel ends with a store through a generic pointer whose address space is not
 * known. So it waits until there is no such store.
 */

#include "passes.h"

static bool
find_generic_write(nir_builder *b, nir_intrinsic_instr *intr, void *found)
{
   if (intr->intrinsic == nir_intrinsic_store_deref || intr->intrinsic == nir_intrinsic_copy_deref)
      *(bool *)found |= util_bitcount(nir_src_as_deref(intr->src[0])->modes) > 1;
   return false;
}

bool
trefoil_opt_dead_writes(nir_shader *nir)
{
   bool found = false;
   nir_function_intrinsics_pass(nir_shader_get_entrypoint(nir), find_generic_write,
                                nir_metadata_all, &found);
   if (!found)
      return nir_opt_dead_write_vars(nir);

   nir_shader_preserve_all_metadata(nir);
   return false;
}
