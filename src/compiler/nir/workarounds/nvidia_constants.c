/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * It gets 0 from (x << 8) | (x >> 8) in 16 bits, from a division of bytes or shorts by some
 * constants, and from a constant half 0 that is divided by 0. All are right with variables.
 */

#include "passes.h"

/* Returns the index of the source that must not be constant, or -1. */
static int
misfolded_source(const nir_alu_instr *alu)
{
   switch (alu->op) {
   case nir_op_idiv:
   case nir_op_imod:
   case nir_op_irem:
   case nir_op_udiv:
   case nir_op_umod:
      return alu->def.bit_size < 32 ? 1 : -1;
   case nir_op_ishl:
      return alu->def.bit_size == 16 ? 1 : -1;
   case nir_op_fdiv:
      return alu->def.bit_size == 16 ? 0 : -1;
   default:
      return -1;
   }
}

static bool
hide(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const int index = misfolded_source(alu);
   if (index < 0 || !nir_src_is_const(alu->src[index].src))
      return false;

   /* The driver knows the range of each id, but not the size of the grid. */
   b->cursor = nir_before_instr(&alu->instr);
   nir_def *zero = nir_ushr_imm(b, nir_channel(b, nir_load_num_workgroups(b), 0), 31);
   nir_src *constant = &alu->src[index].src;
   nir_src_rewrite(constant, nir_ior(b, constant->ssa, nir_u2uN(b, zero, constant->ssa->bit_size)));
   return true;
}

bool
trefoil_hide_misfolded_constants(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, hide, nir_metadata_control_flow, NULL);
}
