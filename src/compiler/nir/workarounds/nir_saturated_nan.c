/* For NIR, up to Mesa 26.2 at least.
 *
 * OpenCL's saturating conversions make 0 of a NaN. nir_lower_convert_alu_types leaves a NaN to the
 * driver's plain conversion, and NVIDIA's makes INT_MIN of a double's. For an unsigned type the same
 * goes for a negative number, of which AVX-512 makes UINT_MAX.
 */

#include "passes.h"

static bool
zero_nan(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_convert_alu_types || !nir_intrinsic_saturate(intr) ||
       nir_alu_type_get_base_type(nir_intrinsic_src_type(intr)) != nir_type_float ||
       nir_alu_type_get_base_type(nir_intrinsic_dest_type(intr)) == nir_type_float)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *value = intr->src[0].ssa;
   nir_def *zero = nir_imm_zero(b, value->num_components, value->bit_size);
   const bool is_unsigned = nir_alu_type_get_base_type(nir_intrinsic_dest_type(intr)) == nir_type_uint;
   nir_def *is_kept = is_unsigned ? nir_flt(b, zero, value) : nir_feq(b, value, value);
   nir_src_rewrite(&intr->src[0], nir_bcsel(b, is_kept, value, zero));
   return true;
}

bool
trefoil_fixup_saturated_nan(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, zero_nan, nir_metadata_control_flow, NULL);
}
