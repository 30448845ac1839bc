/* For NIR on a big-endian host, up to Mesa 26.2 at least.
 *
 * nir_lower_mem_access_bit_sizes assumes little-endian memory. So a value
 * that it is going to split has its bytes reversed, and is split all the way into bytes.
 */

#include "passes.h"

static nir_def *
reverse_bytes(nir_builder *b, nir_def *value)
{
   nir_def *reversed = nir_imm_zero(b, value->num_components, value->bit_size);
   for (unsigned shift = 0; shift < value->bit_size; shift += 8) {
      nir_def *byte = nir_iand_imm(b, nir_ushr_imm(b, value, shift), 0xff);
      reversed = nir_ior(b, nir_ishl_imm(b, reversed, 8), byte);
   }
   return reversed;
}

static bool
reverse_if_unaligned(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   const bool is_load = intr->intrinsic == nir_intrinsic_load_shared ||
                        intr->intrinsic == nir_intrinsic_load_scratch;
   if (!is_load && intr->intrinsic != nir_intrinsic_store_shared &&
       intr->intrinsic != nir_intrinsic_store_scratch)
      return false;

   nir_def *value = is_load ? &intr->def : intr->src[0].ssa;
   if (nir_intrinsic_align(intr) >= value->bit_size / 8)
      return false;

   nir_intrinsic_set_align(intr, 1, 0);
   b->cursor = is_load ? nir_after_instr(&intr->instr) : nir_before_instr(&intr->instr);
   nir_def *reversed = reverse_bytes(b, value);
   if (is_load)
      nir_def_rewrite_uses_after(value, reversed);
   else
      nir_src_rewrite(&intr->src[0], reversed);
   return true;
}

bool
trefoil_reverse_unaligned_values(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, reverse_if_unaligned, nir_metadata_control_flow, NULL);
}
