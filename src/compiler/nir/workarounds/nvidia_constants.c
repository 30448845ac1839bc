/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * It gets 0 from (x << 8) | (x >> 8) in 16 bits, from a division of bytes by some constants, and
 * from 0 / 0 in halves. All are right when the operands are variables.
 */

#include "passes.h"

static bool
is_misfolded(const nir_alu_instr *alu, unsigned operand)
{
   if (!nir_src_is_const(alu->src[operand].src))
      return false;

   switch (alu->op) {
   case nir_op_idiv:
   case nir_op_imod:
   case nir_op_irem:
   case nir_op_udiv:
   case nir_op_umod:
      return alu->def.bit_size == 8 && operand == 1;
   case nir_op_ishl:
      return alu->def.bit_size == 16 && operand == 1;
   case nir_op_fdiv:
      return alu->def.bit_size == 16;
   default:
      return false;
   }
}

/* The driver knows the range of each id, but not the size of the grid. */
static nir_def *
hidden_zero(nir_builder *b, unsigned bit_size)
{
   nir_def *group = nir_channel(b, nir_load_workgroup_id(b), 0);
   nir_def *groups = nir_channel(b, nir_load_num_workgroups(b), 0);
   return nir_b2iN(b, nir_uge(b, group, groups), bit_size);
}

static bool
hide(nir_builder *b, nir_alu_instr *alu, void *data)
{
   bool progress = false;
   b->cursor = nir_before_instr(&alu->instr);
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
      if (!is_misfolded(alu, i))
         continue;
      nir_def *constant = alu->src[i].src.ssa;
      nir_src_rewrite(&alu->src[i].src, nir_ior(b, constant, hidden_zero(b, constant->bit_size)));
      progress = true;
   }
   return progress;
}

bool
trefoil_hide_misfolded_constants(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, hide, nir_metadata_control_flow, NULL);
}
