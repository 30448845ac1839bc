/* Narrowing doubles towards zero, which NIR gets wrong. */

#include "passes.h"

/* To narrow a double towards zero, nir_lower_convert_alu_types rounds up whatever is below 1, rather
 * than below 0. Its two directed roundings are right, so this pass chooses between those.
 */
static bool
split_by_sign(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_convert_alu_types || nir_intrinsic_src_type(intr) != nir_type_float64 ||
       nir_alu_type_get_base_type(nir_intrinsic_dest_type(intr)) != nir_type_float ||
       nir_intrinsic_rounding_mode(intr) != nir_rounding_mode_rtz)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   nir_def *rounded[2];
   for (unsigned up = 0; up < 2; up++) {
      nir_intrinsic_instr *copy = nir_instr_as_intrinsic(nir_instr_clone(b->shader, &intr->instr));
      nir_intrinsic_set_rounding_mode(copy, up ? nir_rounding_mode_ru : nir_rounding_mode_rd);
      nir_builder_instr_insert(b, &copy->instr);
      rounded[up] = &copy->def;
   }
   nir_def_replace(&intr->def, nir_bcsel(b, nir_flt_imm(b, intr->src[0].ssa, 0), rounded[1], rounded[0]));
   return true;
}

bool
trefoil_fixup_narrowing_to_zero(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, split_by_sign, nir_metadata_control_flow, NULL);
}
