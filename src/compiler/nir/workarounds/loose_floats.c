/* For the compilers below zink and virgl, which need not keep a NaN or the sign of a zero. */

#include "passes.h"

static bool
is_folded_loosely(const nir_alu_instr *alu, unsigned index)
{
   /* They make b2f(c) or -b2f(c) of a choice between a one and a zero, whichever sign that has. */
   if (alu->op == nir_op_bcsel && nir_src_is_const(alu->src[index].src))
      return trefoil_has_float(alu, index, -0.0) ||
             (trefoil_has_float(alu, index, -1) && trefoil_has_float(alu, 3 - index, 0));

   const nir_alu_instr *source = nir_src_as_alu(alu->src[index].src);
   const bool gives_float = nir_op_infos[alu->op].output_type == nir_type_float;
   switch (source ? source->op : nir_num_opcodes) {
   /* They make -b2f(!c) of b2f(c) - 1, and drop the sign of a -b2f(c) that NIR has rightly made. */
   case nir_op_b2f16:
   case nir_op_b2f32:
   case nir_op_b2f64:
      return gives_float;
   /* NVIDIA makes a saturation of a clamp, which gives 0 for a NaN. lavapipe 25.0 takes a minimum
    * to be finite if one operand is.
    */
   case nir_op_fmin:
   case nir_op_fmax:
      return gives_float && alu->op != source->op && nir_alu_instr_is_nan_preserve(alu);
   /* lavapipe 25.0 takes this to be neither -0 nor a NaN. */
   case nir_op_fsqrt:
      return alu->op == nir_op_fabs || alu->op == nir_op_bcsel;
   default:
      return false;
   }
}

static bool
hide(nir_builder *b, nir_alu_instr *alu, void *data)
{
   bool progress = false;
   b->cursor = nir_before_instr(&alu->instr);
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
      if (is_folded_loosely(alu, i)) {
         nir_def *zero = trefoil_zero_hidden_from_nvidia(b);
         nir_src_rewrite(&alu->src[i].src, trefoil_hide_with(b, alu->src[i].src.ssa, zero));
         progress = true;
      }
   }
   return progress;
}

bool
trefoil_hide_from_loose_folding(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, hide, nir_metadata_control_flow, NULL);
}
