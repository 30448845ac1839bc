/* 8- and 16-bit values, for a driver that has none.
 *
 * nir_lower_bit_size does the arithmetic in 32 bits, and leaves conversions around it. Here each
 * narrow value then becomes a dword whose upper bits mean nothing, so that narrowing is a move, and
 * widening a mask or two shifts.
 */

#include "emulate.h"

/* An ALU's pass_flags are the old bit size of its first source, or this if it is to stay narrow. */
#define KEEP 0xff

static bool
is_narrow(const nir_def *def)
{
   return def->bit_size == 8 || def->bit_size == 16;
}

static bool
is_half(nir_alu_type type, const nir_def *def)
{
   return nir_alu_type_get_base_type(type) == nir_type_float && def->bit_size == 16;
}

static unsigned
arithmetic_bit_size(const nir_instr *instr, void *data)
{
   if (instr->type != nir_instr_type_alu)
      return 0;

   const nir_alu_instr *alu = nir_instr_as_alu(instr);
   const nir_op_info *info = &nir_op_infos[alu->op];
   if (info->is_conversion || nir_op_is_vec_or_mov(alu->op) || alu->op == nir_op_bcsel)
      return 0;
   return !nir_alu_type_get_type_size(info->input_types[0]) && is_narrow(alu->src[0].src.ssa) ? 32
                                                                                              : 0;
}

static nir_def *
half_to_float(nir_builder *b, nir_def *half)
{
   nir_def *bits = nir_u2u32(b, half);
   nir_def *magnitude = nir_iand_imm(b, bits, 0x7fff);
   nir_def *bias = nir_bcsel(b, nir_uge_imm(b, magnitude, 0x7c00), nir_imm_int(b, (255 - 31) << 23),
                             nir_imm_int(b, (127 - 15) << 23));
   nir_def *normal = nir_iadd(b, nir_ishl_imm(b, magnitude, 13), bias);
   nir_def *denormal = nir_fmul_imm(b, nir_u2f32(b, magnitude), 0x1p-24);
   return nir_ior(b, nir_bcsel(b, nir_ult_imm(b, magnitude, 0x400), denormal, normal),
                  nir_ishl_imm(b, nir_iand_imm(b, bits, 0x8000), 16));
}

/* Leaves only the conversions from floats and doubles, which nir_lower_fp16_casts takes. */
static bool
lower_half_conversion(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const nir_op_info *info = &nir_op_infos[alu->op];
   if (!info->is_conversion)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   const nir_alu_type from = nir_alu_type_get_base_type(info->input_types[0]);
   nir_def *result;
   if (is_half(from, alu->src[0].src.ssa)) {
      result = nir_type_convert(b, half_to_float(b, nir_ssa_for_alu_src(b, alu, 0)),
                                nir_type_float32, info->output_type, nir_rounding_mode_undef);
   } else if (is_half(info->output_type, &alu->def) && from != nir_type_float) {
      result = nir_f2f16(b, nir_type_convert(b, nir_ssa_for_alu_src(b, alu, 0), from,
                                             nir_type_float32, nir_rounding_mode_undef));
   } else {
      return false;
   }
   nir_def_replace(&alu->def, result);
   return true;
}

static nir_def *
keep(nir_def *conversion)
{
   nir_def_instr(conversion)->pass_flags = KEEP;
   return conversion;
}

/* Puts a pair of conversions at each narrow source and result. The nearer of them stays. */
static bool
isolate_intrinsic(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   b->cursor = nir_before_instr(&intr->instr);
   for (unsigned i = 0; i < nir_intrinsic_infos[intr->intrinsic].num_srcs; i++) {
      nir_def *src = intr->src[i].ssa;
      if (is_narrow(src))
         nir_src_rewrite(&intr->src[i], keep(nir_u2uN(b, nir_u2u32(b, src), src->bit_size)));
   }

   if (nir_intrinsic_infos[intr->intrinsic].has_dest && is_narrow(&intr->def)) {
      b->cursor = nir_after_instr(&intr->instr);
      nir_def *again = nir_u2uN(b, keep(nir_u2u32(b, &intr->def)), intr->def.bit_size);
      nir_def_rewrite_uses_after(&intr->def, again);
   }
   return true;
}

static bool
note_source_size(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->instr.pass_flags != KEEP)
      alu->instr.pass_flags = nir_src_bit_size(alu->src[0].src);
   return false;
}

static nir_def *
widen_conversion(nir_builder *b, nir_alu_instr *alu)
{
   const nir_op_info *info = &nir_op_infos[alu->op];
   const nir_alu_type from = nir_alu_type_get_base_type(info->input_types[0]);
   const nir_alu_type to = nir_alu_type_get_base_type(info->output_type);
   const unsigned bits = alu->instr.pass_flags;

   nir_def *value = nir_ssa_for_alu_src(b, alu, 0);
   if (bits == 8 || bits == 16) {
      value = from == nir_type_int ? nir_ishr_imm(b, nir_ishl_imm(b, value, 32 - bits), 32 - bits)
                                   : nir_iand_imm(b, value, BITFIELD_MASK(bits));
   }
   const unsigned bit_size = is_narrow(&alu->def) ? 32 : alu->def.bit_size;
   return nir_type_convert(b, value, from | value->bit_size, to | bit_size,
                           nir_rounding_mode_undef);
}

/* Null if the instruction can stay, with a wider result if need be. */
static nir_def *
widen_alu(nir_builder *b, nir_alu_instr *alu)
{
   b->fp_math_ctrl = alu->fp_math_ctrl;
   switch (alu->op) {
   case nir_op_pack_32_2x16_split:
      return nir_ior(b, nir_iand_imm(b, nir_ssa_for_alu_src(b, alu, 0), 0xffff),
                     nir_ishl_imm(b, nir_ssa_for_alu_src(b, alu, 1), 16));
   case nir_op_unpack_32_2x16_split_x:
      return nir_ssa_for_alu_src(b, alu, 0);
   case nir_op_unpack_32_2x16_split_y:
      return nir_ushr_imm(b, nir_ssa_for_alu_src(b, alu, 0), 16);
   default: {
      const bool was_narrow = alu->instr.pass_flags == 8 || alu->instr.pass_flags == 16;
      return nir_op_infos[alu->op].is_conversion && (was_narrow || is_narrow(&alu->def))
                ? widen_conversion(b, alu)
                : NULL;
   }
   }
}

static bool
widen(nir_builder *b, nir_instr *instr, void *data)
{
   nir_def *def = nir_instr_def(instr);
   if (!def || instr->type == nir_instr_type_intrinsic || instr->pass_flags == KEEP)
      return false;

   if (instr->type == nir_instr_type_alu) {
      b->cursor = nir_before_instr(instr);
      nir_def *wide = widen_alu(b, nir_instr_as_alu(instr));
      if (wide) {
         nir_def_replace(def, wide);
         return true;
      }
   }
   if (!is_narrow(def))
      return false;

   if (instr->type == nir_instr_type_load_const) {
      nir_const_value *values = nir_instr_as_load_const(instr)->value;
      for (unsigned i = 0; i < def->num_components; i++)
         values[i] =
            nir_const_value_for_uint(nir_const_value_as_uint(values[i], def->bit_size), 32);
   }
   def->bit_size = 32;
   return true;
}

static unsigned
integer_bit_size(const nir_instr *instr, void *data)
{
   const nir_alu_instr *alu = instr->type == nir_instr_type_alu ? nir_instr_as_alu(instr) : NULL;
   /* NVIDIA's selection of a half can overwrite an operand that is still in use. */
   if (alu && alu->op == nir_op_bcsel && alu->def.bit_size == 16)
      return 32;
   if (!arithmetic_bit_size(instr, data))
      return 0;
   return nir_alu_type_get_base_type(nir_op_infos[alu->op].input_types[0]) == nir_type_float ? 0 : 32;
}

bool
trefoil_widen_narrow_integers(nir_shader *nir)
{
   return nir_lower_bit_size(nir, integer_bit_size, NULL);
}

bool
trefoil_lower_narrow_alu(nir_shader *nir)
{
   NIR_PASS(_, nir, nir_lower_pack);
   NIR_PASS(_, nir, nir_lower_bit_size, arithmetic_bit_size, NULL);
   NIR_PASS(_, nir, nir_shader_alu_pass, lower_half_conversion, nir_metadata_control_flow, NULL);
   NIR_PASS(_, nir, nir_lower_fp16_casts, nir_lower_fp16_all | nir_lower_fp16_split_fp64);
   NIR_PASS(_, nir, nir_opt_dce);
   NIR_PASS(_, nir, nir_lower_bit_size, arithmetic_bit_size, NULL);

   nir_shader_clear_pass_flags(nir);
   nir_shader_intrinsics_pass(nir, isolate_intrinsic, nir_metadata_control_flow, NULL);
   nir_shader_alu_pass(nir, note_source_size, nir_metadata_all, NULL);
   nir_shader_instructions_pass(nir, widen, nir_metadata_control_flow, NULL);
   return true;
}
