/* For r600, in Mesa 26.1 at least.
 *
 * If one copy is both the address and an operand of a shared store or atomic, as in s[5] = 20, its
 * back end propagates the copy into the operand, and then deletes it although the address needs it.
 */

#include "passes.h"

static bool
compute_address(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_store_shared &&
       intr->intrinsic != nir_intrinsic_shared_atomic &&
       intr->intrinsic != nir_intrinsic_shared_atomic_swap)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   nir_src *address = nir_get_io_offset_src(intr);
   nir_src_rewrite(address, trefoil_hide_value(b, address->ssa));
   return true;
}

bool
trefoil_compute_shared_addresses(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, compute_address, nir_metadata_control_flow, NULL);
}
