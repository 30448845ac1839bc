/* For gallivm (llvmpipe), up to Mesa 26.2 at least.
 *
 * gallivm runs short branches, and what follows a loop's exit, even when no lane is active, and it
 * does not mask a load whose address is uniform. So `p ? *p : 0` faults when p is null.
 *
 * gallivm does jump over a branch that has control flow inside when no lane takes it. This pass
 * puts each such load in one, and runs after the driver's finalize_nir, since any optimising would
 * undo it.
 *
 * A gather or scatter with no lane active is harmless but slow, so short branches with those are
 * made ones to jump over too.
 */

#include "passes.h"

static void
add_control_flow(nir_builder *b)
{
   nir_pop_if(b, nir_push_if(b, nir_imm_true(b)));
}

static bool
accesses_memory(nir_block *block)
{
   nir_foreach_instr(instr, block) {
      if (instr->type == nir_instr_type_intrinsic &&
          nir_get_io_offset_src(nir_instr_as_intrinsic(instr)))
         return true;
   }
   return false;
}

/* If one side of an `if` jumps, what follows may use the other side's values, so that has to run.
 */
static bool
is_worth_jumping_over(nir_block *block)
{
   if (block->cf_node.parent->type != nir_cf_node_if || !nir_cf_node_is_first(&block->cf_node) ||
       !nir_cf_node_is_last(&block->cf_node))
      return false;

   nir_block *after = nir_cf_node_as_block(nir_cf_node_next(block->cf_node.parent));
   return nir_block_num_preds(after) == 2 && accesses_memory(block);
}

static bool
jump_over_idle_branches(nir_function_impl *impl)
{
   nir_builder b = nir_builder_create(impl);
   bool progress = false;
   nir_foreach_block_safe(block, impl) {
      if (is_worth_jumping_over(block)) {
         b.cursor = nir_after_block(block);
         add_control_flow(&b);
         progress = true;
      }
   }
   return nir_progress(progress, impl, nir_metadata_none);
}

/* Whether a block runs only with some lane active. A function is entered, and a loop iterates
 * again, only if one is.
 */
static bool
has_active_lane(nir_block *block)
{
   nir_cf_node *parent = block->cf_node.parent;
   if (parent->type == nir_cf_node_function)
      return true;
   if (!nir_cf_node_is_first(&block->cf_node))
      return false;
   if (parent->type == nir_cf_node_loop)
      return has_active_lane(nir_cf_node_as_block(nir_cf_node_prev(parent)));
   return !nir_cf_node_is_last(&block->cf_node);
}

static bool
needs_guard(nir_instr *instr)
{
   if (instr->type != nir_instr_type_intrinsic || has_active_lane(instr->block))
      return false;

   nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
   return (intr->intrinsic == nir_intrinsic_load_global ||
           intr->intrinsic == nir_intrinsic_load_global_constant) &&
          !nir_src_is_divergent(&intr->src[0]);
}

static void
guard(nir_builder *b, nir_intrinsic_instr *load)
{
   b->cursor = nir_before_instr(&load->instr);
   nir_def *skipped = nir_undef(b, load->def.num_components, load->def.bit_size);

   nir_push_if(b, nir_imm_true(b));
   add_control_flow(b);
   nir_instr *copy = nir_instr_clone(b->shader, &load->instr);
   nir_builder_instr_insert(b, copy);
   nir_pop_if(b, NULL);

   nir_def_replace(&load->def, nir_if_phi(b, nir_instr_def(copy), skipped));
}

static bool
guard_function(nir_function_impl *impl)
{
   const bool jumps = jump_over_idle_branches(impl);
   nir_metadata_require(impl, nir_metadata_divergence);

   struct util_dynarray loads;
   util_dynarray_init(&loads, NULL);
   nir_foreach_block(block, impl) {
      nir_foreach_instr(instr, block) {
         if (needs_guard(instr))
            util_dynarray_append(&loads, nir_instr_as_intrinsic(instr));
      }
   }

   nir_builder b = nir_builder_create(impl);
   util_dynarray_foreach(&loads, nir_intrinsic_instr *, load)
      guard(&b, *load);

   const bool progress = loads.size != 0;
   util_dynarray_fini(&loads);
   return nir_progress(progress, impl, nir_metadata_none) || jumps;
}

bool
trefoil_guard_uniform_loads(nir_shader *nir)
{
   bool progress = false;
   nir_foreach_function_impl(impl, nir)
      progress |= guard_function(impl);
   return progress;
}
