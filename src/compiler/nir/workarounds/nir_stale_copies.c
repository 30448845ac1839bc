/* For nir_opt_copy_prop_vars, in Mesa 26.1, on every driver.
 *
 * It forgets too little when a variable is written. It keeps what it has read through a pointer
 * that may point to a private variable, and it goes on reading a copy from the source if that is in
 * another address space:
 *
 *    x = *p; a = 9; y = *p;      ->      y = x, even if p == &a
 *
 * It remembers nothing about a volatile access, so those accesses are volatile while it runs.
 */

#include "passes.h"

static bool
is_through_private_pointer(nir_deref_instr *deref)
{
   if (!nir_deref_mode_may_be(deref, nir_var_function_temp | nir_var_shader_temp))
      return false;
   while (nir_deref_instr_parent(deref))
      deref = nir_deref_instr_parent(deref);
   return deref->deref_type != nir_deref_type_var;
}

static bool
can_go_stale(nir_intrinsic_instr *intr)
{
   if (intr->intrinsic == nir_intrinsic_load_deref || intr->intrinsic == nir_intrinsic_store_deref)
      return is_through_private_pointer(nir_src_as_deref(intr->src[0]));
   if (intr->intrinsic != nir_intrinsic_copy_deref)
      return false;

   nir_deref_instr *to = nir_src_as_deref(intr->src[0]), *from = nir_src_as_deref(intr->src[1]);
   return is_through_private_pointer(to) || is_through_private_pointer(from) ||
          (from->modes != to->modes && nir_deref_mode_may_be(from, nir_var_mem_generic));
}

static enum gl_access_qualifier
get_access(const nir_intrinsic_instr *intr)
{
   return nir_intrinsic_has_access(intr) ? nir_intrinsic_access(intr)
                                         : nir_intrinsic_src_access(intr);
}

static void
toggle_volatile(nir_intrinsic_instr *intr)
{
   if (nir_intrinsic_has_access(intr))
      nir_intrinsic_set_access(intr, get_access(intr) ^ ACCESS_VOLATILE);
   else
      nir_intrinsic_set_src_access(intr, get_access(intr) ^ ACCESS_VOLATILE);
}

static bool
hide(nir_builder *b, nir_intrinsic_instr *intr, void *hidden)
{
   if (can_go_stale(intr) && !(get_access(intr) & ACCESS_VOLATILE)) {
      toggle_volatile(intr);
      util_dynarray_append((struct util_dynarray *)hidden, intr);
   }
   return false;
}

bool
trefoil_opt_copy_prop_vars(nir_shader *nir)
{
   struct util_dynarray hidden = UTIL_DYNARRAY_INIT;
   nir_shader_intrinsics_pass(nir, hide, nir_metadata_all, &hidden);
   const bool progress = nir_opt_copy_prop_vars(nir);
   util_dynarray_foreach(&hidden, nir_intrinsic_instr *, intr)
      toggle_volatile(*intr);
   util_dynarray_fini(&hidden);
   return progress;
}
