/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * It gets 0 from (x << 8) | (x >> 8) in 16 bits, and from a division of bytes or shorts by some
 * constants. Both are right when the second operand is a variable. It also folds a float 0 / x to 0,
 * which is what nir_scale_fdiv makes of a half's. It drops a float's conversion to a narrower type
 * and back, and misses the overflow of a narrow sum that is compared with one of its terms.
 */

#include "passes.h"

static bool
is_misfolded(const nir_alu_instr *alu)
{
   switch (alu->op) {
   case nir_op_idiv:
   case nir_op_imod:
   case nir_op_irem:
   case nir_op_udiv:
   case nir_op_umod:
      return alu->def.bit_size < 32;
   case nir_op_ishl:
      return alu->def.bit_size == 16;
   default:
      return false;
   }
}

static void
divide_constant(nir_builder *b, nir_alu_instr *alu)
{
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   nir_def *y = nir_ssa_for_alu_src(b, alu, 1);
   nir_def *gives_zero = nir_fgt_imm(b, nir_fabs(b, y), 0);
   nir_def *zero = nir_iand_imm(b, nir_ixor(b, x, y), 0x80000000);
   nir_def *of_zero = nir_bcsel(b, gives_zero, zero, nir_imm_float(b, NAN));
   nir_def_replace(&alu->def, nir_bcsel(b, nir_feq_imm(b, x, 0), of_zero, nir_fdiv(b, x, y)));
}

/* The driver knows the range of each id, but not the size of the grid. */
static void
hide_source(nir_builder *b, nir_alu_instr *alu, unsigned index)
{
   nir_def *zero = nir_ushr_imm(b, nir_channel(b, nir_load_num_workgroups(b), 0), 31);
   nir_def *value = alu->src[index].src.ssa;
   nir_src_rewrite(&alu->src[index].src, nir_ior(b, value, nir_u2uN(b, zero, value->bit_size)));
}

static bool
is_conversion(nir_op op)
{
   return op == nir_op_f2f16 || op == nir_op_f2f16_rtne || op == nir_op_f2f32 || op == nir_op_f2f64;
}

static bool
misfolds_with_source(const nir_alu_instr *alu, const nir_alu_instr *source)
{
   if (is_conversion(alu->op))
      return is_conversion(source->op) && source->def.bit_size < alu->def.bit_size;
   return (alu->op == nir_op_ult || alu->op == nir_op_uge) && source->op == nir_op_iadd &&
          source->def.bit_size < 32;
}

static bool
hide(nir_builder *b, nir_alu_instr *alu, void *data)
{
   b->cursor = nir_before_instr(&alu->instr);
   if (alu->op == nir_op_fdiv && alu->def.bit_size == 32 && nir_src_is_const(alu->src[0].src)) {
      divide_constant(b, alu);
      return true;
   }

   bool progress = false;
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
      const nir_alu_instr *source = nir_src_as_alu(alu->src[i].src);
      if (source ? misfolds_with_source(alu, source)
                 : i == 1 && is_misfolded(alu) && nir_src_is_const(alu->src[i].src)) {
         hide_source(b, alu, i);
         progress = true;
      }
   }
   return progress;
}

bool
trefoil_hide_misfolded_constants(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, hide, nir_metadata_control_flow, NULL);
}
