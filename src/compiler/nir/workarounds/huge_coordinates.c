/* For gallivm and softpipe, up to Mesa 26.2 at least.
 *
 * They convert a coordinate to an integer before they clamp or wrap it, and that overflows: a
 * column near INT_MAX is read from the left edge. So each coordinate is replaced by a small one
 * that selects the same texels.
 */

#include "passes.h"

/* Both are beyond the edges of any image, and are a multiple of the period of either repeat. */
#define FAR_IN_PIXELS     0x1p20
#define FAR_IF_NORMALIZED 2.0

/* From here on every float is even. */
#define ALL_EVEN 0x1p24

/* fmin and fmax would cost three times as much on x86, for what they do with a NaN. */
static nir_def *
clamp(nir_builder *b, nir_def *coord, nir_def *high)
{
   nir_def *low = nir_fneg(b, high);
   coord = nir_bcsel(b, nir_flt(b, high, coord), high, coord);
   return nir_bcsel(b, nir_flt(b, coord, low), low, coord);
}

/* Keeps the coordinate's side and its remainder modulo 2, so it suits every addressing mode. Each
 * step is exact.
 */
static nir_def *
wrap(nir_builder *b, nir_def *coord, nir_def *far)
{
   coord = clamp(b, coord, nir_imm_float(b, ALL_EVEN));
   nir_def *excess = nir_fsub(b, coord, clamp(b, coord, far));
   nir_def *periods = nir_ftrunc(b, nir_fmul_imm(b, excess, 0.5));
   return nir_fsub(b, coord, nir_fadd(b, periods, periods));
}

static nir_def *
limit(nir_builder *b, nir_def *coord, const nir_variable *sampler)
{
   nir_def *in_pixels = nir_imm_float(b, FAR_IN_PIXELS);
   nir_def *if_normalized = nir_imm_float(b, FAR_IF_NORMALIZED);
   if (trefoil_is_inline_sampler(sampler)) {
      const unsigned mode = sampler->data.sampler.addressing_mode;
      nir_def *far = sampler->data.sampler.normalized_coordinates ? if_normalized : in_pixels;
      if (mode == SAMPLER_ADDRESSING_MODE_NONE)
         return coord;
      if (mode == SAMPLER_ADDRESSING_MODE_REPEAT || mode == SAMPLER_ADDRESSING_MODE_REPEAT_MIRRORED)
         return wrap(b, coord, far);
      return clamp(b, coord, far);
   }

   const unsigned input = trefoil_arg_input(sampler, TREFOIL_ARG_SAMPLER_NORMALIZED);
   nir_def *is_normalized = nir_i2b(b, trefoil_load_input(b, input, 0, 1, 32));
   return wrap(b, coord, nir_bcsel(b, is_normalized, if_normalized, in_pixels));
}

static bool
limit_coordinates(nir_builder *b, nir_tex_instr *tex, void *data)
{
   nir_def *deref = nir_get_tex_src(tex, nir_tex_src_sampler_deref);
   if (!deref || !nir_tex_instr_need_sampler(tex))
      return false;

   b->cursor = nir_before_instr(&tex->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   const nir_variable *sampler = nir_deref_instr_get_variable(nir_def_as_deref(deref));
   nir_src *coord = &tex->src[nir_tex_instr_src_index(tex, nir_tex_src_coord)].src;
   nir_def *limited[NIR_MAX_VEC_COMPONENTS];
   for (unsigned i = 0; i < tex->coord_components; i++) {
      nir_def *given = nir_channel(b, coord->ssa, i);
      const bool is_layer = tex->is_array && i == tex->coord_components - 1;
      limited[i] =
         is_layer ? clamp(b, given, nir_imm_float(b, FAR_IN_PIXELS)) : limit(b, given, sampler);
   }
   nir_src_rewrite(coord, nir_vec(b, limited, tex->coord_components));
   return true;
}

bool
trefoil_limit_coordinates(nir_shader *nir)
{
   return nir_shader_tex_pass(nir, limit_coordinates, nir_metadata_control_flow, NULL);
}
