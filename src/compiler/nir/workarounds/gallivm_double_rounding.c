/* For gallivm (llvmpipe and lavapipe), up to Mesa 26.2 at least.
 *
 * Without AVX-512 or NEON, its trunc, floor and ceil leave any double above 2^24 as it is.
 */

#include "passes.h"

static bool
keep_sign_of_zero(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->def.bit_size != 64 ||
       (alu->op != nir_op_ftrunc && alu->op != nir_op_ffloor && alu->op != nir_op_fceil))
      return false;
   alu->fp_math_ctrl |= nir_fp_preserve_signed_zero;
   return true;
}

bool
trefoil_lower_double_rounding(nir_shader *nir)
{
   const bool marked = nir_shader_alu_pass(nir, keep_sign_of_zero, nir_metadata_all, NULL);
   const nir_lower_doubles_options rounding = nir_lower_dtrunc | nir_lower_dfloor |
                                              nir_lower_dceil | nir_lower_dfract |
                                              nir_lower_dround_even;
   return nir_lower_doubles(nir, NULL, rounding) || marked;
}
