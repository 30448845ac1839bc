/* For softpipe, NVIDIA, and gallivm without the patches, up to Mesa 26.2 at least.
 *
 * They scale a repeating coordinate and then wrap the integer. OpenCL wraps first, in floats, whose
 * rounding can select the next texel: a coordinate just below zero reads the first, not the last.
 */

#include "passes.h"

static bool
repeat(nir_builder *b, nir_tex_instr *tex, void *data)
{
   nir_def *deref = nir_get_tex_src(tex, nir_tex_src_sampler_deref);
   if (!deref || !nir_tex_instr_need_sampler(tex))
      return false;

   const nir_variable *sampler = nir_deref_instr_get_variable(nir_def_as_deref(deref));
   const bool is_inline = trefoil_is_inline_sampler(sampler);
   if (is_inline && sampler->data.sampler.addressing_mode != SAMPLER_ADDRESSING_MODE_REPEAT)
      return false;

   b->cursor = nir_before_instr(&tex->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *repeats = nir_imm_true(b);
   if (!is_inline) {
      const unsigned input = trefoil_arg_input(sampler, TREFOIL_ARG_SAMPLER_REPEATS);
      repeats = nir_i2b(b, trefoil_load_input(b, input, 0, 1, 32));
   }

   nir_src *coord = &tex->src[nir_tex_instr_src_index(tex, nir_tex_src_coord)].src;
   nir_def *result = coord->ssa;
   for (unsigned i = 0; i < tex->coord_components - tex->is_array; i++) {
      nir_def *given = nir_channel(b, coord->ssa, i);
      nir_def *fraction = nir_fsub(b, given, nir_ffloor(b, given));
      fraction = nir_bcsel(b, nir_flt_imm(b, fraction, 1), fraction, nir_imm_float(b, 0));
      result = nir_vector_insert_imm(b, result, nir_bcsel(b, repeats, fraction, given), i);
   }
   nir_src_rewrite(coord, result);
   return true;
}

bool
trefoil_repeat_coordinates(nir_shader *nir)
{
   return nir_shader_tex_pass(nir, repeat, nir_metadata_control_flow, NULL);
}
