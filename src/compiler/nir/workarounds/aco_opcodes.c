/* For ACO, in Mesa 26.1 at least. */

#include "passes.h"

static bool
has_power_of_two(const nir_alu_instr *product, unsigned index)
{
   const nir_alu_src *factor = &product->src[index];
   for (unsigned c = 0; nir_src_is_const(factor->src) && c < product->def.num_components; c++) {
      int exponent;
      const double value = nir_src_comp_as_float(factor->src, factor->swizzle[c]);
      if (fabs(frexp(value, &exponent)) == 0.5 && exponent > 1)
         return true;
   }
   return false;
}

static bool
hide(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->op != nir_op_fmul || !nir_alu_instr_no_contract(alu))
      return false;

   for (unsigned i = 0; i < 2; i++) {
      if (has_power_of_two(alu, i)) {
         trefoil_hide_source(b, alu, i);
         return true;
      }
   }
   return false;
}

/* It fuses a product with a power of two into a sum even without contraction, since that product is
 * never rounded. But it may overflow, and the sum then comes back from infinity.
 */
bool
trefoil_hide_powers_of_two(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, hide, nir_metadata_control_flow, NULL);
}

static bool
hide_dot_constant(nir_builder *b, nir_alu_instr *alu, void *data)
{
   switch (alu->op) {
   case nir_op_sdot_4x8_iadd:
   case nir_op_sdot_4x8_iadd_sat:
   case nir_op_sudot_4x8_iadd:
   case nir_op_sudot_4x8_iadd_sat:
   case nir_op_udot_4x8_uadd:
   case nir_op_udot_4x8_uadd_sat:
      break;
   default:
      return false;
   }

   bool progress = false;
   for (unsigned i = 0; i < 2; i++) {
      if (nir_src_is_const(alu->src[i].src)) {
         trefoil_hide_source(b, alu, i);
         progress = true;
      }
   }
   return progress;
}

/* ACO writes 0x100000 as the inline constant 16 with its halves swapped by OPSEL. RDNA3's manual says
 * that a dot product of bytes ignores OPSEL on an inline constant.
 */
bool
trefoil_hide_dot_constants(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, hide_dot_constant, nir_metadata_control_flow, NULL);
}

static bool
drop_reduction(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_reduce || !nir_intrinsic_cluster_size(intr) ||
       nir_src_is_divergent(&intr->src[0]))
      return false;

   const nir_op op = nir_intrinsic_reduction_op(intr);
   if (op == nir_op_iadd || op == nir_op_fadd || op == nir_op_imul || op == nir_op_fmul ||
       op == nir_op_ixor)
      return false;
   nir_def_replace(&intr->def, intr->src[0].ssa);
   return true;
}

/* A cluster's minimum of a uniform value is uniform, so ACO takes it from the last lane. That lane's
 * cluster may be empty.
 */
bool
trefoil_drop_uniform_reductions(nir_shader *nir)
{
   nir_divergence_analysis(nir);
   return nir_shader_intrinsics_pass(nir, drop_reduction, nir_metadata_control_flow, NULL);
}
