/* Turning a flow graph into ifs and loops, in time and space that are linear in its size.
 *
 * Each node is emitted once, after all the edges that lead to it, in the innermost list of control
 * flow that contains those edges. An invocation that takes an edge just falls off the end of each
 * list on the way, and breaks out of each loop, so there is no `continue` or `return`. Where those
 * that are bound for other nodes pass by too, the node is guarded by a variable that its edges set:
 *
 *    if (p) {                       to_c = false;
 *       if (q) goto c;              if (p) { if (q) to_c = true; else B; }
 *       B; goto d;          ->      else { to_c = true; }
 *    }                              if (to_c) C;
 *    c: C;  d: D;                   D;
 *
 * spirv_to_nir calls this in place of nir_lower_goto_ifs: see meson.build. That pass (Mesa 26.1)
 * gets irreducible loops wrong, by the order of sets that are hashed by pointer. It also nests a
 * chain of n branches n deep, and may set n flags on each of n edges.
 */

#include "graph.h"
#include "nir_control_flow.h"

/* A branch that would be deeper than this in its loop is emitted at the top of the loop's body. */
#define MAX_DEPTH 24

/* With more nodes than this waiting, their guards share a number, to save registers. */
#define MAX_FLAGS 32

/* An edge that has been emitted, as far as its start. */
struct jump {
   struct flow_node *to;
   /* A nop, before which a guard's variable can be set. */
   nir_instr *marker;
   unsigned time;
};

struct target {
   /* Not counting the back edges of a loop. */
   unsigned num_edges;
   /* A `struct jump` for each of those that has arrived in the node's loop. */
   struct util_dynarray jumps;
   unsigned earliest_time;
};

/* A list of control flow that is being emitted. It contains each jump from its `start_time` on. */
struct scope {
   struct scope *parent;
   struct scope *loop_body;
   /* Below the loop's body. */
   unsigned depth;
   unsigned start_time;
   nir_instr *start;

   /* The jumps by which an invocation may have come to the list's end so far. */
   unsigned num_passing;
   /* A `struct flow_node *` for each node that can now be emitted here. */
   struct util_dynarray ready;

   /* In a loop's body, the loop and a `struct jump` for each way out of it. */
   struct flow_loop *loop;
   struct util_dynarray exits;
};

struct emitter {
   nir_builder b;
   struct flow_graph *graph;
   /* By each node's index. */
   struct target *targets;
   struct scope *scope;
   unsigned time;
   /* Of `nir_instr *`. */
   struct util_dynarray markers;

   /* The nodes that a jump has arrived for, and that are not yet emitted. */
   unsigned num_waiting;
   /* The number of the node that an invocation is jumping to, or 0. No number is used twice. */
   nir_variable *destination;
   unsigned last_number;
};

static bool
is_in_loop(const struct flow_node *node, const struct flow_loop *loop)
{
   const struct flow_loop *own = node->loop;
   while (own && own != loop)
      own = own->parent;
   return own;
}

static bool
is_header(const struct flow_node *node)
{
   return node->loop->header == node;
}

static bool
only_jumps(const struct flow_node *node)
{
   if (node->num_edges != 1 || node->edges[0].selector || is_header(node))
      return false;
   nir_foreach_instr(instr, node->block) {
      const bool is_nop = instr->type == nir_instr_type_intrinsic &&
                          nir_instr_as_intrinsic(instr)->intrinsic == nir_intrinsic_nop;
      if (!is_nop && instr->type != nir_instr_type_jump)
         return false;
   }
   return true;
}

/* A chain of `else if` ends in a chain of empty blocks, each of which could need a guard. */
static void
skip_empty_nodes(struct flow_edge *edge)
{
   if (only_jumps(edge->to)) {
      skip_empty_nodes(&edge->to->edges[0]);
      edge->to = edge->to->edges[0].to;
   }
}

static void
count_edges(struct emitter *e, struct flow_node *node)
{
   util_dynarray_init(&e->targets[node->index].jumps, e->graph);
   flow_foreach_edge(edge, node) {
      skip_empty_nodes(edge);
      const bool is_back_edge = is_header(edge->to) && is_in_loop(node, edge->to->loop);
      if (!is_back_edge && e->targets[edge->to->index].num_edges++ == 0)
         count_edges(e, edge->to);
   }
}

static nir_instr *
add_marker(struct emitter *e)
{
   nir_instr *marker = &nir_nop(&e->b)->instr;
   util_dynarray_append(&e->markers, marker);
   return marker;
}

static void
store_before(nir_instr *marker, nir_variable *var, unsigned value)
{
   nir_builder b = nir_builder_at(nir_before_instr(marker));
   nir_store_var(&b, var,
                 glsl_type_is_boolean(var->type) ? nir_imm_bool(&b, value) : nir_imm_int(&b, value),
                 1);
}

static void
store_on_jumps(const struct util_dynarray *jumps, nir_variable *var, unsigned value)
{
   util_dynarray_foreach(jumps, struct jump, jump)
      store_before(jump->marker, var, value);
}

/* Whether the invocation has come by one of these jumps, which are all in the current scope. */
static nir_def *
has_taken(struct emitter *e, const struct util_dynarray *jumps)
{
   nir_variable *flag = nir_local_variable_create(e->b.impl, glsl_bool_type(), "jumped");
   store_before(e->scope->start, flag, false);
   store_on_jumps(jumps, flag, true);
   return nir_load_var(&e->b, flag);
}

/* `loop` is null unless the scope is a loop's body, or the function's. */
static void
open_scope(struct emitter *e, struct flow_loop *loop)
{
   struct scope *scope = rzalloc(e->graph, struct scope);
   scope->parent = e->scope;
   scope->loop_body = loop ? scope : e->scope->loop_body;
   scope->depth = loop ? 0 : e->scope->depth + 1;
   scope->start_time = e->time;
   scope->start = add_marker(e);
   scope->loop = loop;
   util_dynarray_init(&scope->ready, scope);
   util_dynarray_init(&scope->exits, scope);
   e->scope = scope;
}

static void emit_ready_nodes(struct emitter *e);

static void
close_scope(struct emitter *e)
{
   emit_ready_nodes(e);
   struct scope *scope = e->scope;
   e->scope = scope->parent;
   if (!scope->loop)
      e->scope->num_passing += scope->num_passing;
}

static bool
leaves_loop(const struct emitter *e, const struct flow_node *to)
{
   return !is_in_loop(to, e->scope->loop_body->loop);
}

/* Notes a jump that has come to the end of the current scope, and stays in its loop. */
static void
arrive(struct emitter *e, struct jump jump)
{
   struct scope *scope = e->scope;
   scope->num_passing++;
   if (jump.to == scope->loop_body->loop->header || jump.to == e->graph->end)
      return;

   struct target *target = &e->targets[jump.to->index];
   if (!target->jumps.size) {
      target->earliest_time = jump.time;
      e->num_waiting++;
   }
   target->earliest_time = MIN2(target->earliest_time, jump.time);
   util_dynarray_append(&target->jumps, jump);
   if (util_dynarray_num_elements(&target->jumps, struct jump) < target->num_edges)
      return;

   while (scope->start_time > target->earliest_time)
      scope = scope->parent;
   if (scope->depth >= MAX_DEPTH && jump.to->num_edges > 1)
      scope = scope->loop_body;
   util_dynarray_append(&scope->ready, jump.to);
}

static void
emit_edge(struct emitter *e, const struct flow_edge *edge)
{
   const struct jump jump = {edge->to, add_marker(e), e->time++};
   if (edge->selector)
      store_before(jump.marker, edge->selector, edge->value);

   if (leaves_loop(e, edge->to)) {
      nir_jump(&e->b, nir_jump_break);
      util_dynarray_append(&e->scope->loop_body->exits, jump);
   } else {
      arrive(e, jump);
   }
}

static void
emit_branch(struct emitter *e, const struct flow_node *node)
{
   nir_builder *b = &e->b;
   nir_if *branch = nir_push_if(
      b, node->condition ?: nir_ult_imm(b, nir_load_var(b, node->selector), node->pivot));

   /* NIR's loop analysis looks for an if that only breaks, so the other way goes on after it. */
   const struct flow_edge *after = NULL;
   for (unsigned i = 0; i < 2; i++) {
      if (i == 1)
         nir_push_else(b, branch);
      if (leaves_loop(e, node->edges[!i].to)) {
         after = &node->edges[i];
      } else {
         open_scope(e, NULL);
         emit_edge(e, &node->edges[i]);
         close_scope(e);
      }
   }
   nir_pop_if(b, branch);
   if (after)
      emit_edge(e, after);
}

static void
emit_contents(struct emitter *e, const struct flow_node *node)
{
   if (node->block) {
      nir_foreach_instr_safe(instr, node->block) {
         if (instr->type != nir_instr_type_jump) {
            nir_instr_remove(instr);
            nir_builder_instr_insert(&e->b, instr);
         }
      }
   }
   if (node->num_edges == 2)
      emit_branch(e, node);
   else
      emit_edge(e, &node->edges[0]);
}

static void
emit_loop(struct emitter *e, const struct flow_node *header)
{
   nir_loop *loop = nir_push_loop(&e->b);
   open_scope(e, header->loop);
   struct scope *body = e->scope;
   emit_contents(e, header);
   close_scope(e);
   nir_pop_loop(&e->b, loop);

   struct util_dynarray further;
   util_dynarray_init(&further, body);
   util_dynarray_foreach(&body->exits, struct jump, jump) {
      if (leaves_loop(e, jump->to))
         util_dynarray_append(&further, *jump);
      else
         arrive(e, *jump);
   }
   if (further.size) {
      nir_break_if(&e->b, has_taken(e, &further));
      util_dynarray_append_dynarray(&e->scope->loop_body->exits, &further);
   }
}

static void
emit_node(struct emitter *e, const struct flow_node *node)
{
   e->num_waiting--;
   if (is_header(node))
      emit_loop(e, node);
   else
      emit_contents(e, node);
}

/* Emits a search for the node whose number is in `destination`, where that of the first is `first`.
 */
static void
emit_search(struct emitter *e, struct flow_node **nodes, unsigned count, nir_def *destination,
            unsigned first)
{
   open_scope(e, NULL);
   if (count == 1) {
      emit_node(e, nodes[0]);
   } else {
      const unsigned half = count / 2;
      nir_if *branch = nir_push_if(&e->b, nir_ult_imm(&e->b, destination, first + half));
      emit_search(e, nodes, half, destination, first);
      nir_push_else(&e->b, branch);
      emit_search(e, nodes + half, count - half, destination, first + half);
      nir_pop_if(&e->b, branch);
   }
   close_scope(e);
}

static void
emit_numbered_nodes(struct emitter *e, struct flow_node **nodes, unsigned count)
{
   nir_builder *b = &e->b;
   if (!e->destination) {
      e->destination = nir_local_variable_create(b->impl, glsl_uint_type(), "destination");
      store_before(*util_dynarray_element(&e->markers, nir_instr *, 0), e->destination, 0);
   }
   const unsigned first = e->last_number + 1;
   for (unsigned i = 0; i < count; i++)
      store_on_jumps(&e->targets[nodes[i]->index].jumps, e->destination, ++e->last_number);

   nir_def *destination = nir_load_var(b, e->destination);
   nir_if *guard = NULL;
   if (e->scope->num_passing) {
      guard = nir_push_if(b, nir_ult_imm(b, nir_iadd_imm(b, destination, -(int)first), count));
      nir_store_var(b, e->destination, nir_imm_int(b, 0), 1);
   }
   emit_search(e, nodes, count, destination, first);
   if (guard)
      nir_pop_if(b, guard);
}

/* One node, or two that are an invocation's only possible targets. */
static void
emit_flagged_nodes(struct emitter *e, struct flow_node **nodes, unsigned count)
{
   nir_if *guard = nir_push_if(&e->b, has_taken(e, &e->targets[nodes[0]->index].jumps));
   for (unsigned i = 0; i < count; i++) {
      if (i == 1)
         nir_push_else(&e->b, guard);
      open_scope(e, NULL);
      emit_node(e, nodes[i]);
      close_scope(e);
   }
   nir_pop_if(&e->b, guard);
}

/* No node leads to another that is ready at the same time, so an invocation runs one at most. */
static void
emit_ready_nodes(struct emitter *e)
{
   struct scope *scope = e->scope;
   while (scope->ready.size) {
      struct flow_node **nodes = scope->ready.data;
      const unsigned count = util_dynarray_num_elements(&scope->ready, struct flow_node *);
      util_dynarray_init(&scope->ready, scope);
      for (unsigned i = 0; i < count; i++)
         scope->num_passing -= e->targets[nodes[i]->index].num_edges;

      const unsigned num_ways = count + (scope->num_passing != 0);
      if (num_ways == 1)
         emit_node(e, nodes[0]);
      else if (num_ways == 2 && e->num_waiting <= MAX_FLAGS)
         emit_flagged_nodes(e, nodes, count);
      else
         emit_numbered_nodes(e, nodes, count);
   }
}

void
trefoil_flow_structurize(struct flow_graph *graph)
{
   nir_function_impl *impl = graph->impl;
   trefoil_flow_find_loops(graph);

   struct emitter e = {.graph = graph};
   e.targets = rzalloc_array(graph, struct target, graph->num_nodes);
   util_dynarray_init(&e.markers, graph);
   count_edges(&e, graph->start);

   nir_cf_list old_body;
   nir_cf_extract(&old_body, nir_before_impl(impl), nir_after_impl(impl));
   impl->structured = true;
   e.b = nir_builder_at(nir_before_impl(impl));
   open_scope(&e, graph->start->loop);
   emit_contents(&e, graph->start);
   close_scope(&e);

   util_dynarray_foreach(&e.markers, nir_instr *, marker)
      nir_instr_remove(*marker);
   nir_cf_delete(&old_body);
   ralloc_free(graph);

   nir_progress(true, impl, nir_metadata_none);
   nir_repair_ssa_impl(impl);
}

bool __wrap_nir_lower_goto_ifs(nir_shader *nir);

bool
__wrap_nir_lower_goto_ifs(nir_shader *nir)
{
   bool progress = false;
   nir_foreach_function_impl(impl, nir) {
      if (!impl->structured) {
         trefoil_flow_structurize(trefoil_flow_graph_create(impl));
         progress = true;
      }
   }
   return progress;
}
