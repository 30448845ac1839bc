/* For zink, up to Mesa 26.2 at least.
 *
 * NIR's values have no type and SPIR-V's have, so zink infers one and casts where a use needs
 * another. Where it leaves out a cast, its SPIR-V is invalid. These passes settle the type with an
 * integer operation on a value that is always zero. They run last, since they would keep constants
 * from being folded.
 */

#include "passes.h"

static bool
is_like_an_index(const nir_load_const_instr *constant)
{
   bool small = false;
   for (unsigned i = 0; i < constant->def.num_components; i++)
      small |= constant->value[i].u64 < 1 << 20;
   return small && constant->def.bit_size == 64;
}

static bool
may_be_double(nir_src *use)
{
   nir_instr *user = nir_src_use_instr(use);
   if (user->type != nir_instr_type_alu)
      return user->type == nir_instr_type_phi;

   nir_alu_instr *alu = nir_instr_as_alu(user);
   const nir_alu_type type =
      nir_op_infos[alu->op].input_types[container_of(use, nir_alu_src, src) - alu->src];
   return nir_alu_type_get_base_type(type) == nir_type_float || alu->op == nir_op_bcsel ||
          nir_op_is_vec_or_mov(alu->op);
}

static bool
hide(nir_builder *b, nir_instr *instr, void *data)
{
   if (instr->type != nir_instr_type_load_const ||
       !is_like_an_index(nir_instr_as_load_const(instr)))
      return false;

   nir_def *constant = nir_instr_def(instr);
   nir_def *hidden = NULL;
   nir_foreach_use_safe(use, constant) {
      if (!may_be_double(use))
         continue;
      if (!hidden) {
         b->cursor = nir_after_instr(instr);
         hidden = trefoil_hide_value(b, constant);
      }
      nir_src_rewrite(use, hidden);
   }
   return hidden != NULL;
}

/* zink gives a constant the type of its first use, and indexes its buffers with 64-bit constants.
 * When an index is also a double, as 0 is 0.0, it casts that to 32 bits.
 */
bool
trefoil_hide_double_zeros(nir_shader *nir)
{
   nir_shader_gather_info(nir, nir_shader_get_entrypoint(nir));
   return nir->info.bit_sizes_float & 64 &&
          nir_shader_instructions_pass(nir, hide, nir_metadata_control_flow, NULL);
}

/* The first of the sources that zink needs as integers and does not cast, or -1. */
static int
first_uncast_source(const nir_intrinsic_instr *intr)
{
   if (intr->intrinsic == nir_intrinsic_global_atomic ||
       intr->intrinsic == nir_intrinsic_global_atomic_swap)
      return 1;
   if (!nir_intrinsic_has_reduction_op(intr) || intr->def.bit_size == 1)
      return -1;

   const nir_op op = nir_intrinsic_reduction_op(intr);
   const bool is_bitwise = op == nir_op_iand || op == nir_op_ior || op == nir_op_ixor;
   return is_bitwise || op == nir_op_iadd || op == nir_op_imul ? 0 : -1;
}

static bool
make_operands_integers(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   const int first = first_uncast_source(intr);
   if (first < 0)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   for (unsigned i = first; i < nir_intrinsic_infos[intr->intrinsic].num_srcs; i++)
      nir_src_rewrite(&intr->src[i], trefoil_hide_value(b, intr->src[i].ssa));
   return true;
}

/* zink passes the operands of a global atomic or a reduction as they are, though they be the bits of
 * a float.
 */
bool
trefoil_type_integer_operands(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, make_operands_integers, nir_metadata_control_flow, NULL);
}
