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
