/* For nir_opt_dead_write_vars, in Mesa 26.1, on every driver.
 *
 * It asserts if a kernel ends with a store through a generic pointer whose address space is not
 * known. And it takes a store to v.x to overwrite an earlier one to &v[1], since both have a write
 * mask of 1. So it waits until there is no store of either kind.
 */

#include "passes.h"

static bool
find_misjudged_write(nir_builder *b, nir_intrinsic_instr *intr, void *found)
{
   if (intr->intrinsic != nir_intrinsic_store_deref && intr->intrinsic != nir_intrinsic_copy_deref)
      return false;

   nir_deref_instr *to = nir_src_as_deref(intr->src[0]);
   const bool is_component =
      to->deref_type == nir_deref_type_array && glsl_type_is_vector(nir_deref_instr_parent(to)->type);
   *(bool *)found |= is_component || util_bitcount(to->modes) > 1;
   return false;
}

bool
trefoil_opt_dead_writes(nir_shader *nir)
{
   bool found = false;
   nir_function_intrinsics_pass(nir_shader_get_entrypoint(nir), find_misjudged_write,
                                nir_metadata_all, &found);
   if (!found)
      return nir_opt_dead_write_vars(nir);

   nir_shader_preserve_all_metadata(nir);
   return false;
}
