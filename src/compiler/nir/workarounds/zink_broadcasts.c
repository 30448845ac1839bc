/* For zink, up to Mesa 26.2 at least.
 *
 * zink makes SPV_KHR_shader_ballot's instructions of read_invocation and read_first_invocation.
 * Those are for 32-bit values, and NVIDIA's driver loses the upper half of a wider one, and refuses
 * a narrower.
 */

#include "passes.h"

static nir_def *
broadcast_dwords(nir_builder *b, nir_intrinsic_instr *intr, nir_def *value)
{
   return intr->intrinsic == nir_intrinsic_read_invocation
             ? nir_read_invocation(b, value, intr->src[1].ssa)
             : nir_read_first_invocation(b, value);
}

static bool
lower_broadcast(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if ((intr->intrinsic != nir_intrinsic_read_invocation &&
        intr->intrinsic != nir_intrinsic_read_first_invocation) ||
       intr->def.bit_size == 1 || intr->def.bit_size == 32)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   nir_def *value = intr->src[0].ssa;
   nir_def *low = broadcast_dwords(b, intr, nir_u2u32(b, value));
   if (value->bit_size == 64) {
      nir_def *high = broadcast_dwords(b, intr, nir_unpack_64_2x32_split_y(b, value));
      nir_def_replace(&intr->def, nir_pack_64_2x32_split(b, low, high));
   } else {
      nir_def_replace(&intr->def, nir_u2uN(b, low, value->bit_size));
   }
   return true;
}

bool
trefoil_broadcast_dwords(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, lower_broadcast, nir_metadata_control_flow, NULL);
}
