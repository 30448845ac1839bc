/* For gallivm (llvmpipe and lavapipe), up to Mesa 26.2 at least: makes deep nests of ifs shallow.
 *
 * gallivm ignores the conditions of ifs that are more than 80 deep, and so computes nonsense.
 * Programs get there easily, since each case of a switch, each `else if` and each early return is
 * one level more.
 */

#include "passes.h"
#include "nir_control_flow.h"

/* Nests of up to this height are left alone, so that most branches still skip all that is inside
 * them.
 */
#define KEPT_HEIGHT 8

static unsigned height(nir_cf_node *node, unsigned enough);

static unsigned
list_height(struct exec_list *list, unsigned enough)
{
   unsigned most = 0;
   foreach_list_typed(nir_cf_node, node, node, list) {
      const unsigned own = height(node, enough);
      most = MAX2(most, own);
   }
   return most;
}

/* The levels of ifs and loops in a node, counted no further than `enough`. */
static unsigned
height(nir_cf_node *node, unsigned enough)
{
   if (node->type == nir_cf_node_block || enough == 0)
      return 0;
   if (node->type == nir_cf_node_loop)
      return 1 + list_height(&nir_cf_node_as_loop(node)->body, enough - 1);

   const unsigned then_height = list_height(&nir_cf_node_as_if(node)->then_list, enough - 1);
   const unsigned else_height = list_height(&nir_cf_node_as_if(node)->else_list, enough - 1);
   return 1 + MAX2(then_height, else_height);
}

static bool
is_tall_if(nir_cf_node *node)
{
   return node->type == nir_cf_node_if && height(node, KEPT_HEIGHT + 1) > KEPT_HEIGHT;
}

/* Moves a stretch of code into a new if, which comes straight after its condition is computed. */
static void
move_into_if(nir_cursor begin, nir_cursor end, nir_def *condition)
{
   nir_cf_list code;
   nir_cf_extract(&code, begin, end);

   nir_builder b = nir_builder_at(nir_after_instr(nir_def_instr(condition)));
   nir_if *moved = nir_push_if(&b, condition);
   nir_cf_reinsert(&code, nir_before_cf_list(&moved->then_list));
}

/* if (p) A else B  ->  if (p) A; if (!p) B */
static void
split_off_else(nir_if *outer)
{
   nir_builder b = nir_builder_at(nir_after_cf_node(&outer->cf_node));
   move_into_if(nir_before_cf_list(&outer->else_list), nir_after_cf_list(&outer->else_list),
                nir_inot(&b, outer->condition.ssa));
}

/* if (p) { A; if (q) B else C; D }  ->  if (p) A; if (p && q) B; if (p && !q) C; if (p) D */
static void
hoist(nir_if *outer, nir_if *inner)
{
   nir_def *p = outer->condition.ssa;
   nir_def *q = inner->condition.ssa;
   nir_builder b = nir_builder_at(nir_after_cf_node(&outer->cf_node));
   move_into_if(nir_after_cf_node(&inner->cf_node), nir_after_cf_list(&outer->then_list),
                nir_mov(&b, p));

   b.cursor = nir_after_cf_node(&outer->cf_node);
   move_into_if(nir_before_cf_list(&inner->else_list), nir_after_cf_list(&inner->else_list),
                nir_iand(&b, p, nir_inot(&b, q)));

   b.cursor = nir_after_cf_node(&outer->cf_node);
   move_into_if(nir_before_cf_list(&inner->then_list), nir_after_cf_list(&inner->then_list),
                nir_iand(&b, p, q));
   nir_cf_node_remove(&inner->cf_node);
}

/* What is moved lands later in the list, and so is flattened too. */
static void
flatten(struct exec_list *list)
{
   foreach_list_typed(nir_cf_node, node, node, list) {
      if (node->type == nir_cf_node_loop)
         flatten(&nir_cf_node_as_loop(node)->body);
      if (!is_tall_if(node))
         continue;

      nir_if *outer = nir_cf_node_as_if(node);
      if (!nir_cf_list_is_empty_block(&outer->else_list))
         split_off_else(outer);
      foreach_list_typed(nir_cf_node, inner, node, &outer->then_list) {
         if (is_tall_if(inner)) {
            hoist(outer, nir_cf_node_as_if(inner));
            break;
         }
      }
      flatten(&outer->then_list);
   }
}

bool
trefoil_nests_deeper_than(nir_shader *nir, unsigned depth)
{
   return list_height(&nir_shader_get_entrypoint(nir)->body, depth + 1) > depth;
}

bool
trefoil_flatten_ifs(nir_shader *nir)
{
   nir_function_impl *impl = nir_shader_get_entrypoint(nir);
   nir_rematerialize_derefs_in_use_blocks_impl(impl);
   nir_foreach_block(block, impl)
      nir_lower_phis_to_regs_block(block, false);

   flatten(&impl->body);
   nir_progress(true, impl, nir_metadata_none);
   nir_repair_ssa_impl(impl);
   nir_lower_reg_intrinsics_to_ssa_impl(impl);
   return true;
}
