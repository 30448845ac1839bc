/* For virglrenderer 0.10, and the GLSL compiler of Mesa 22.3 below it. */

#include "passes.h"

static bool
ignores_sign(const nir_instr *instr, const void *data)
{
   const nir_atomic_op op = nir_intrinsic_atomic_op(nir_instr_as_intrinsic(instr));
   return op != nir_atomic_op_imin && op != nir_atomic_op_imax;
}

/* virglrenderer gives GLSL's atomicMin and atomicMax unsigned operands. */
bool
trefoil_lower_signed_atomics(nir_shader *nir)
{
   return nir_lower_atomics(nir, ignores_sign);
}

static nir_def *
upper_half(nir_builder *b, bool is_signed, nir_def *x, int64_t factor)
{
   if (factor == -1 && is_signed)
      return nir_ineg(b, nir_b2iN(b, nir_igt_imm(b, x, 0), x->bit_size));
   if (factor == -1)
      return nir_isub(b, x, nir_b2iN(b, nir_ine_imm(b, x, 0), x->bit_size));
   if (factor == 1 && is_signed)
      return nir_ishr_imm(b, x, x->bit_size - 1);
   return nir_imm_intN_t(b, 0, x->bit_size);
}

static bool
fold_mul_high(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if ((alu->op != nir_op_imul_high && alu->op != nir_op_umul_high) || alu->def.num_components != 1)
      return false;

   for (unsigned i = 0; i < 2; i++) {
      if (!nir_src_is_const(alu->src[i].src))
         continue;
      const int64_t factor = nir_src_comp_as_int(alu->src[i].src, alu->src[i].swizzle[0]);
      if (factor < -1 || factor > 1)
         continue;

      b->cursor = nir_before_instr(&alu->instr);
      nir_def *x = nir_ssa_for_alu_src(b, alu, !i);
      nir_def_replace(&alu->def, upper_half(b, alu->op == nir_op_imul_high, x, factor));
      return true;
   }
   return false;
}

/* umulExtended and imulExtended are wrong, or crash, if a factor is a constant -1, 0 or 1. */
bool
trefoil_fold_trivial_mul_high(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, fold_mul_high, nir_metadata_control_flow, NULL);
}

static bool
copy_id(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_load_local_invocation_id &&
       intr->intrinsic != nir_intrinsic_load_workgroup_id &&
       intr->intrinsic != nir_intrinsic_load_num_workgroups)
      return false;

   /* A mov would be propagated. No id or count reaches 2^31, but NIR cannot see that. */
   b->cursor = nir_after_instr(&intr->instr);
   nir_def *copy = nir_iand_imm(b, &intr->def, INT32_MAX);
   nir_def_rewrite_uses_after(&intr->def, copy);
   return true;
}

/* virglrenderer casts a temporary for a signed operation, but not a system value. */
bool
trefoil_copy_ids(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, copy_id, nir_metadata_control_flow, NULL);
}

static bool
hide_initial_value(nir_builder *b, nir_phi_instr *phi, void *data)
{
   nir_cf_node *node = &phi->instr.block->cf_node;
   if (node->parent->type != nir_cf_node_loop || !nir_cf_node_is_first(node))
      return false;

   nir_block *before = nir_cf_node_as_block(nir_cf_node_prev(node->parent));
   nir_src *initial = &nir_phi_get_src_from_block(phi, before)->src;
   if (!nir_src_is_const(*initial))
      return false;
   b->cursor = nir_after_block(before);
   nir_src_rewrite(initial, trefoil_hide_value(b, initial->ssa));
   return true;
}

/* If a value of a loop starts from a constant, what leaves the loop may be computed from the next
 * iteration's counter.
 */
bool
trefoil_hide_initial_values(nir_shader *nir)
{
   return nir_shader_phi_pass(nir, hide_initial_value, nir_metadata_control_flow, NULL);
}
