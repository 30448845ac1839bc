/* What OpenCL's image functions have and Gallium's do not. */

#include "passes.h"

/* The values of an image's order as an input, which counts from CL_R. */
enum { ORDER_INTENSITY = 8, ORDER_LUMINANCE = 9 };

static void
widen_result(nir_builder *b, nir_def *texel)
{
   b->cursor = nir_after_instr(nir_def_instr(texel));
   texel->bit_size = 32;
   nir_def_rewrite_uses_after(texel, nir_f2f16(b, texel));
}

static bool
widen_texel(nir_builder *b, nir_instr *instr, void *data)
{
   b->fp_math_ctrl = nir_fp_no_fast_math;
   if (instr->type == nir_instr_type_tex) {
      nir_tex_instr *tex = nir_instr_as_tex(instr);
      if (tex->dest_type != nir_type_float16)
         return false;
      tex->dest_type = nir_type_float32;
      widen_result(b, &tex->def);
      return true;
   }
   if (instr->type != nir_instr_type_intrinsic)
      return false;

   nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
   if (intr->intrinsic == nir_intrinsic_image_deref_load &&
       nir_intrinsic_dest_type(intr) == nir_type_float16) {
      nir_intrinsic_set_dest_type(intr, nir_type_float32);
      widen_result(b, &intr->def);
      return true;
   }
   if (intr->intrinsic == nir_intrinsic_image_deref_store &&
       nir_intrinsic_src_type(intr) == nir_type_float16) {
      b->cursor = nir_before_instr(instr);
      nir_intrinsic_set_src_type(intr, nir_type_float32);
      nir_src_rewrite(&intr->src[3], nir_f2f32(b, intr->src[3].ssa));
      return true;
   }
   return false;
}

bool
trefoil_widen_half_texels(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, widen_texel, nir_metadata_control_flow, NULL);
}

static bool
replicate_red(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_image_deref_load || intr->def.num_components != 4 ||
       nir_intrinsic_dest_type(intr) != nir_type_float32)
      return false;

   const nir_variable *image = nir_intrinsic_get_var(intr, 0);
   if (image->data.access & ACCESS_NON_WRITEABLE)
      return false;

   b->cursor = nir_after_instr(&intr->instr);
   nir_def *order = trefoil_load_input(b, trefoil_arg_input(image, TREFOIL_ARG_IMAGE_ORDER), 0, 1, 32);
   nir_def *is_intensity = nir_ieq_imm(b, order, ORDER_INTENSITY);
   nir_def *is_grey = nir_ior(b, is_intensity, nir_ieq_imm(b, order, ORDER_LUMINANCE));
   nir_def *is_red = nir_vec4(b, nir_imm_true(b), is_grey, is_grey, is_intensity);
   nir_def_rewrite_uses_after(&intr->def,
                              nir_bcsel(b, is_red, nir_channel(b, &intr->def, 0), &intr->def));
   return true;
}

bool
trefoil_swizzle_image_loads(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, replicate_red, nir_metadata_control_flow, NULL);
}
