/* For gallivm (llvmpipe and lavapipe), up to Mesa 26.2 at least: makes deep nests of ifs shallow.
 *
 * gallivm ignores the conditions of ifs that are more than 80 deep, and so computes nonsense.
 * Programs get there easily, since each case of a switch, each `else if` and each early return is
 * one level more.
 */

#include "passes.h"
#include "nir_control_flow.h"

/* Nests are cut into pieces of this height. Making them quite flat would leave gallivm nothing to
 * jump over, and LLVM one huge block that takes it minutes.
 */
#define PIECE_HEIGHT 32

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

/* One if of the path to a node that is too deep. */
struct level {
   /* The next if of the path, or that node. */
   nir_cf_node *child;
   /* What followed the child in its branch. */
   nir_cf_list tail;
};

static nir_cf_node *
child_taller_than(nir_if *parent, unsigned limit)
{
   struct exec_list *branches[] = {&parent->then_list, &parent->else_list};
   for (unsigned i = 0; i < ARRAY_SIZE(branches); i++) {
      foreach_list_typed(nir_cf_node, node, node, branches[i]) {
         if (height(node, limit + 1) > limit)
            return node;
      }
   }
   UNREACHABLE("the parent is taller still");
}

static nir_cursor
end_of_branch(nir_cf_node *node)
{
   while (!nir_cf_node_is_last(node))
      node = nir_cf_node_next(node);
   return nir_after_cf_node(node);
}

/*    if (p) { A; if (q) { B; X; C } D }
 * -> n = 0;  if (p) { A; n = 1; if (q) { B; n = 2 } }  if (n >= 2) X;
 *    if (n >= 1) { if (n >= 2) C; D }
 */
static void
cut(nir_builder *b, nir_if *outer, struct level *levels, unsigned count)
{
   b->cursor = nir_before_cf_node(&outer->cf_node);
   nir_def *levels_entered = nir_decl_reg(b, 1, 32, 0);
   nir_store_reg(b, nir_imm_int(b, 0), levels_entered);
   for (unsigned i = 0; i < count; i++) {
      nir_cf_node *child = levels[i].child;
      b->cursor = nir_before_cf_node(child);
      nir_store_reg(b, nir_imm_int(b, i + 1), levels_entered);
      nir_cf_extract(&levels[i].tail, nir_after_cf_node(child), end_of_branch(child));
   }

   struct level *innermost = &levels[count - 1];
   nir_cf_list deep;
   nir_cf_extract(&deep, nir_before_cf_node(innermost->child), nir_after_cf_node(innermost->child));
   b->cursor = nir_after_cf_node(&outer->cf_node);
   nir_if *moved = nir_push_if(b, nir_uge_imm(b, nir_load_reg(b, levels_entered), count));
   nir_cf_reinsert(&deep, b->cursor);

   b->cursor = nir_after_cf_node(&moved->cf_node);
   nir_if *mirrors[PIECE_HEIGHT];
   for (unsigned i = 0; i < count; i++)
      mirrors[i] = nir_push_if(b, nir_uge_imm(b, nir_load_reg(b, levels_entered), i + 1));
   for (unsigned i = 0; i < count; i++)
      nir_cf_reinsert(&levels[i].tail, nir_after_cf_list(&mirrors[i]->then_list));
}

/* What is moved lands later in the list, and so is flattened too. */
static void
flatten(nir_builder *b, struct exec_list *list, unsigned room)
{
   foreach_list_typed(nir_cf_node, node, node, list) {
      if (room < 2 || height(node, room + 1) <= room)
         continue;
      if (node->type == nir_cf_node_loop) {
         flatten(b, &nir_cf_node_as_loop(node)->body, room - 1);
         continue;
      }

      /* The path ends at a loop, which a break could not leave. */
      struct level levels[PIECE_HEIGHT];
      const unsigned most = CLAMP(room / 2, 2, PIECE_HEIGHT);
      unsigned count = 0;
      nir_cf_node *parent = node;
      while (count < most && parent->type == nir_cf_node_if) {
         parent = child_taller_than(nir_cf_node_as_if(parent), room - count - 1);
         levels[count++].child = parent;
      }

      nir_if *outer = nir_cf_node_as_if(node);
      if (count > 1)
         cut(b, outer, levels, count);
      flatten(b, &outer->then_list, room - 1);
      flatten(b, &outer->else_list, room - 1);
   }
}

bool
trefoil_nests_deeper_than(nir_shader *nir, unsigned depth)
{
   nir_foreach_function_impl(impl, nir) {
      if (list_height(&impl->body, depth + 1) > depth)
         return true;
   }
   return false;
}

/* A constant that the arms share would need a phi at each level, once they have been moved. */
static bool
hoist_constant(nir_builder *b, nir_instr *instr, void *data)
{
   return instr->type == nir_instr_type_load_const && instr->block != nir_start_block(b->impl) &&
          nir_instr_move(nir_after_block_before_jump(nir_start_block(b->impl)), instr);
}

bool
trefoil_flatten_ifs(nir_shader *nir, unsigned depth)
{
   if (!trefoil_nests_deeper_than(nir, depth))
      return false;

   nir_shader_instructions_pass(nir, hoist_constant, nir_metadata_control_flow, NULL);
   nir_foreach_function_impl(impl, nir)
      nir_rematerialize_derefs_in_use_blocks_impl(impl);
   /* With a register for each phi rather than each web of them, n arms would get n * n phis. */
   nir_convert_from_ssa(nir, true, false);

   nir_foreach_function_impl(impl, nir) {
      nir_builder b = nir_builder_create(impl);
      flatten(&b, &impl->body, depth);
      nir_progress(true, impl, nir_metadata_none);
      nir_repair_ssa_impl(impl);
      nir_lower_reg_intrinsics_to_ssa_impl(impl);
   }
   return true;
}
