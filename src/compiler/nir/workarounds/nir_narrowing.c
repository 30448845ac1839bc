/* For nir_lower_convert_alu_types, up to Mesa 26.2 at least, on every driver.
 *
 * To narrow a double towards zero, it rounds up whatever is below 1, rather than below 0. Its two
 * directed roundings are right, so this pass chooses between those.
 */

#include "passes.h"

static nir_def *
convert_with(nir_builder *b, nir_intrinsic_instr *conversion, nir_rounding_mode mode)
{
   nir_intrinsic_instr *copy =
      nir_instr_as_intrinsic(nir_instr_clone(b->shader, &conversion->instr));
   nir_intrinsic_set_rounding_mode(copy, mode);
   nir_builder_instr_insert(b, &copy->instr);
   return &copy->def;
}

static bool
split_by_sign(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_convert_alu_types ||
       nir_intrinsic_src_type(intr) != nir_type_float64 ||
       nir_alu_type_get_base_type(nir_intrinsic_dest_type(intr)) != nir_type_float ||
       nir_intrinsic_rounding_mode(intr) != nir_rounding_mode_rtz)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   nir_def *down = convert_with(b, intr, nir_rounding_mode_rd);
   nir_def *up = convert_with(b, intr, nir_rounding_mode_ru);
   nir_def_replace(&intr->def, nir_bcsel(b, nir_flt_imm(b, intr->src[0].ssa, 0), up, down));
   return true;
}

bool
trefoil_fixup_narrowing_to_zero(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, split_by_sign, nir_metadata_control_flow, NULL);
}
