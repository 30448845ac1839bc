/* For gallivm (llvmpipe and lavapipe), up to Mesa 26.2 at least.
 *
 * If one side of an `if` always jumps, the code that follows may use the other side's values with
 * no phi. But gallivm makes masks of jumps, and branches over a side that no lane takes, so in LLVM
 * those values do not dominate their uses. LLVM then miscompiles the shader, or crashes.
 *
 *    if (c) { break; } else { x = ...; }      ->      if (c) { break; }
 *    use(x);                                          x = ...;
 *                                                     use(x);
 */

#include "passes.h"
#include "nir_control_flow.h"

static nir_block *
block_after(nir_if *nif)
{
   return nir_cf_node_as_block(nir_cf_node_next(&nif->cf_node));
}

/* Blocks have to be numbered. */
static unsigned
last_block_to_use(nir_def *def)
{
   unsigned last = 0;
   nir_foreach_use_including_if(use, def)
      last = MAX2(last, nir_src_get_block(use)->index);
   return last;
}

/* Adds each `if` whose values are used beyond it, as one of this block's is. */
static void
find_ifs_left(nir_block *block, struct set *found)
{
   unsigned last_use = 0;
   nir_foreach_instr(instr, block) {
      nir_def *def = nir_instr_def(instr);
      if (def && !nir_def_is_const(def) && !nir_def_is_undef(def))
         last_use = MAX2(last_use, last_block_to_use(def));
   }

   for (nir_cf_node *node = block->cf_node.parent; node; node = node->parent) {
      if (node->type != nir_cf_node_if)
         continue;
      if (last_use < block_after(nir_cf_node_as_if(node))->index)
         return;
      _mesa_set_add(found, node);
   }
}

/* A side of an `if` that every path to the next block takes. */
struct branch {
   nir_if *nif;
   struct exec_list *list;
};

/* Null if there is none, as when the next block cannot be reached. */
static struct exec_list *
only_way_through(nir_if *nif)
{
   const nir_block *dominator = block_after(nif)->imm_dom;
   if (dominator == nir_if_last_then_block(nif))
      return &nif->then_list;
   return dominator == nir_if_last_else_block(nif) ? &nif->else_list : NULL;
}

static void
move_out(const struct branch *branch)
{
   nir_block *last = nir_cursor_current_block(nir_after_cf_list(branch->list));
   nir_foreach_phi_safe(phi, block_after(branch->nif))
      nir_def_replace(&phi->def, nir_phi_get_src_from_block(phi, last)->src.ssa);

   nir_cf_list code;
   nir_cf_list_extract(&code, branch->list);
   nir_cf_reinsert(&code, nir_after_cf_node(&branch->nif->cf_node));
}

static bool
move_in_function(nir_function_impl *impl)
{
   nir_metadata_require(impl, nir_metadata_control_flow);
   struct set *left = _mesa_pointer_set_create(NULL);
   nir_foreach_block(block, impl)
      find_ifs_left(block, left);

   struct util_dynarray branches;
   util_dynarray_init(&branches, left);
   nir_foreach_block(block, impl) {
      nir_if *nif = nir_block_get_following_if(block);
      if (nif && _mesa_set_search(left, &nif->cf_node) && only_way_through(nif))
         util_dynarray_append(&branches, ((struct branch){nif, only_way_through(nif)}));
   }
   util_dynarray_foreach(&branches, struct branch, branch)
      move_out(branch);

   const bool progress = branches.size != 0;
   ralloc_free(left);
   return nir_progress(progress, impl, nir_metadata_none);
}

bool
trefoil_move_out_dominating_branches(nir_shader *nir)
{
   bool progress = false;
   nir_foreach_function_impl(impl, nir)
      progress |= move_in_function(impl);
   return progress;
}

/* A condition that is always true, but that seems to depend on the loop's iteration. */
static nir_def *
varying_true(nir_builder *b, nir_loop *loop)
{
   b->cursor = nir_before_cf_node(&loop->cf_node);
   nir_def *zero = nir_decl_reg(b, 1, 32, 0);
   nir_store_reg(b, trefoil_hidden_zero(b), zero);

   b->cursor = nir_after_phis(nir_loop_first_block(loop));
   nir_def *value = nir_load_reg(b, zero);
   nir_store_reg(b, nir_imul(b, value, value), zero);
   return nir_ieq_imm(b, value, 0);
}

static bool
hide_if_escaping(nir_builder *b, nir_instr *instr, void *data)
{
   nir_def *def = nir_instr_def(instr);
   if (!def || nir_def_is_const(def) || nir_def_is_undef(def) || nir_def_is_deref(def) ||
       instr->pass_flags)
      return false;

   nir_if *nif = NULL;
   nir_loop *loop = NULL;
   for (nir_cf_node *node = instr->block->cf_node.parent; node; node = node->parent) {
      if (!nif && node->type == nir_cf_node_if)
         nif = nir_cf_node_as_if(node);
      if (!loop && node->type == nir_cf_node_loop)
         loop = nir_cf_node_as_loop(node);
   }
   if (!nif || !loop || last_block_to_use(def) < block_after(nif)->index)
      return false;

   nir_def *condition = varying_true(b, loop);
   b->cursor = nir_after_block_before_jump(instr->block);
   nir_def *hidden = nir_bcsel(b, condition, def, nir_imm_zero(b, 1, def->bit_size));
   nir_def_instr(hidden)->pass_flags = true;
   nir_foreach_use_including_if_safe(use, def) {
      if (nir_src_get_block(use)->index >= block_after(nif)->index)
         nir_src_rewrite(use, hidden);
   }
   return true;
}

/* A value can also leave an `if` that has all of its loop's breaks. gallivm passes it through a
 * register, but in 25.0 not if it is loop-invariant. lavapipe would remove a phi that we added.
 */
bool
trefoil_hide_escaping_invariants(nir_shader *nir)
{
   nir_foreach_function_impl(impl, nir)
      nir_metadata_require(impl, nir_metadata_block_index);
   nir_shader_clear_pass_flags(nir);
   return nir_shader_instructions_pass(nir, hide_if_escaping, nir_metadata_control_flow, NULL) &&
          nir_lower_reg_intrinsics_to_ssa(nir);
}
