/* For softpipe, up to Mesa 26.2 at least.
 *
 * TGSI's interpreter stores each lane of a quad at the first lane's index. So a store to an array
 * becomes a search for its index, and one store at each constant.
 */

#include "passes.h"

static void
store_within(nir_builder *b, nir_deref_instr *array, nir_def *index, nir_def *value, unsigned start,
             unsigned end)
{
   if (end - start == 1) {
      nir_store_deref(b, nir_build_deref_array_imm(b, array, start), value, ~0);
      return;
   }

   const unsigned middle = start + (end - start) / 2;
   nir_push_if(b, nir_ult_imm(b, index, middle));
   store_within(b, array, index, value, start, middle);
   nir_push_else(b, NULL);
   store_within(b, array, index, value, middle, end);
   nir_pop_if(b, NULL);
}

static bool
lower_store(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_store_deref)
      return false;
   nir_deref_instr *element = nir_src_as_deref(intr->src[0]);
   if (element->deref_type != nir_deref_type_array || nir_src_is_const(element->arr.index))
      return false;

   nir_deref_instr *array = nir_deref_instr_parent(element);
   b->cursor = nir_instr_remove(&intr->instr);
   store_within(b, array, element->arr.index.ssa, intr->src[1].ssa, 0,
                glsl_get_length(array->type));
   return true;
}

bool
trefoil_lower_array_stores(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, lower_store, nir_metadata_none, NULL);
}
