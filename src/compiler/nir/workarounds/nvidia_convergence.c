/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * Lanes that leave a loop at different times may go on apart, and a ballot after it then sees only
 * some of them. A sub-group barrier gathers them, and Vulkan allows one in any control flow.
 */

#include "passes.h"

static nir_instr *
first_subgroup_operation(nir_block *block)
{
   nir_foreach_instr(instr, block) {
      if (instr->type == nir_instr_type_intrinsic &&
          nir_intrinsic_has_semantic(nir_instr_as_intrinsic(instr), NIR_INTRINSIC_SUBGROUP))
         return instr;
   }
   return NULL;
}

static bool
has_divergent_loop(nir_function_impl *impl)
{
   nir_foreach_block(block, impl) {
      nir_loop *loop = nir_block_get_following_loop(block);
      if (loop && nir_loop_is_divergent(loop))
         return true;
   }
   return false;
}

bool
trefoil_gather_subgroups(nir_shader *nir)
{
   nir_function_impl *impl = nir_shader_get_entrypoint(nir);
   nir_divergence_analysis(nir);
   if (!has_divergent_loop(impl))
      return false;

   bool progress = false;
   nir_foreach_block(block, impl) {
      nir_instr *operation = first_subgroup_operation(block);
      if (operation) {
         nir_builder b = nir_builder_at(nir_before_instr(operation));
         nir_barrier(&b, .execution_scope = SCOPE_SUBGROUP);
         progress = true;
      }
   }
   return nir_progress(progress, impl, nir_metadata_control_flow);
}
