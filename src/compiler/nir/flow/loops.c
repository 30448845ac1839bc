/* Finding the loops of a flow graph, and making irreducible ones reducible.
 *
 * A loop is a strongly connected component, and its inner loops are those that remain without its
 * header. One with several entries gets a new header, which picks the entry by a variable. No code
 * is copied, so barriers and subgroup operations are never duplicated.
 */

#include "graph.h"

/* Edges are redirected through a new header only if they must be, so that the branches and loops
 * inside reconverge where they did in the program. That may leave irreducible inner loops, and a
 * dense graph would nest as deep as it has nodes. From this level on, all edges to an entry are
 * redirected.
 */
#define MAX_IRREDUCIBLE_NESTING 3

struct node_state {
   /* A `struct flow_edge *` for each edge that leads here, or once did. */
   struct util_dynarray incoming;

   /* For Tarjan's algorithm. The order is 0 until the node is visited. */
   unsigned order;
   unsigned lowest_reached;
   bool is_on_stack;
};

struct finder {
   struct flow_graph *graph;
   /* A `struct node_state` by each node's index. */
   struct util_dynarray states;
   /* Of `struct flow_node *`. */
   struct util_dynarray stack;
   unsigned num_visited;
};

static struct node_state *
state_of(struct finder *finder, const struct flow_node *node)
{
   return util_dynarray_element(&finder->states, struct node_state, node->index);
}

static void
add_states_for_new_nodes(struct finder *finder)
{
   struct node_state state = {0};
   util_dynarray_init(&state.incoming, finder->graph);
   while (util_dynarray_num_elements(&finder->states, struct node_state) < finder->graph->num_nodes)
      util_dynarray_append(&finder->states, state);
}

static void
note_edge(struct finder *finder, struct flow_edge *edge)
{
   util_dynarray_append(&state_of(finder, edge->to)->incoming, edge);
}

/* Appends the nodes of each component with a cycle to `cycles`, as a util_dynarray. */
static void
visit(struct finder *finder, struct flow_node *node, struct util_dynarray *cycles)
{
   struct node_state *state = state_of(finder, node);
   state->order = state->lowest_reached = ++finder->num_visited;
   state->is_on_stack = true;
   const unsigned height = util_dynarray_num_elements(&finder->stack, struct flow_node *);
   util_dynarray_append(&finder->stack, node);

   bool is_in_cycle = false;
   flow_foreach_edge(edge, node) {
      if (edge->to->loop != node->loop || edge->to == node->loop->header)
         continue;
      const struct node_state *target = state_of(finder, edge->to);
      if (!target->order)
         visit(finder, edge->to, cycles);
      if (target->is_on_stack) {
         state->lowest_reached = MIN2(state->lowest_reached, target->lowest_reached);
         is_in_cycle = true;
      }
   }
   if (state->lowest_reached != state->order)
      return;

   struct util_dynarray members;
   util_dynarray_init(&members, finder->graph);
   while (util_dynarray_num_elements(&finder->stack, struct flow_node *) > height) {
      struct flow_node *member = util_dynarray_pop(&finder->stack, struct flow_node *);
      state_of(finder, member)->is_on_stack = false;
      if (is_in_cycle)
         util_dynarray_append(&members, member);
   }
   if (is_in_cycle)
      util_dynarray_append(cycles, members);
}

static bool
is_entry(struct finder *finder, const struct flow_node *node)
{
   util_dynarray_foreach(&state_of(finder, node)->incoming, struct flow_edge *, edge) {
      if ((*edge)->to == node && (*edge)->from->loop != node->loop)
         return true;
   }
   return false;
}

/* Puts the nodes that trefoil_flow_select has made in a loop. */
static void
adopt_tree(struct finder *finder, struct flow_node *node, struct flow_loop *loop)
{
   if (node->loop)
      return;
   node->loop = loop;
   flow_foreach_edge(edge, node) {
      note_edge(finder, edge);
      adopt_tree(finder, edge->to, loop);
   }
}

static struct flow_node *
add_header(struct finder *finder, struct flow_node **entries, unsigned count, bool takes_all_edges)
{
   struct flow_loop *loop = entries[0]->loop;
   nir_variable *selector =
      nir_local_variable_create(finder->graph->impl, glsl_uint_type(), "loop_entry");
   struct flow_node *header = trefoil_flow_select(finder->graph, selector, entries, count);
   add_states_for_new_nodes(finder);

   for (unsigned i = 0; i < count; i++) {
      util_dynarray_foreach(&state_of(finder, entries[i])->incoming, struct flow_edge *, entry) {
         struct flow_edge *edge = *entry;
         if (edge->to == entries[i] && (edge->from->loop != loop || i == 0 || takes_all_edges))
            *edge = (struct flow_edge){edge->from, header, selector, i};
      }
   }
   adopt_tree(finder, header, loop);
   return header;
}

/* `root` is the loop's header, or the function's start. */
static void
find_inner_loops(struct finder *finder, struct flow_node *root, struct util_dynarray *nodes,
                 unsigned irreducible_nesting)
{
   struct util_dynarray cycles;
   util_dynarray_init(&cycles, finder->graph);
   util_dynarray_foreach(nodes, struct flow_node *, node)
      state_of(finder, *node)->order = 0;
   visit(finder, root, &cycles);

   util_dynarray_foreach(&cycles, struct util_dynarray, members) {
      struct flow_loop *loop = rzalloc(finder->graph, struct flow_loop);
      loop->parent = root->loop;
      util_dynarray_foreach(members, struct flow_node *, member)
         (*member)->loop = loop;

      struct util_dynarray entries;
      util_dynarray_init(&entries, finder->graph);
      util_dynarray_foreach_reverse(members, struct flow_node *, member) {
         if (is_entry(finder, *member))
            util_dynarray_append(&entries, *member);
      }

      const unsigned count = util_dynarray_num_elements(&entries, struct flow_node *);
      const unsigned nesting = irreducible_nesting + (count > 1);
      loop->header = *util_dynarray_element(&entries, struct flow_node *, 0);
      if (count > 1)
         loop->header = add_header(finder, entries.data, count, nesting >= MAX_IRREDUCIBLE_NESTING);
      find_inner_loops(finder, loop->header, members, nesting);
   }
}

void
trefoil_flow_find_loops(struct flow_graph *graph)
{
   struct finder finder = {.graph = graph};
   util_dynarray_init(&finder.states, graph);
   util_dynarray_init(&finder.stack, graph);
   add_states_for_new_nodes(&finder);

   struct flow_loop *function = rzalloc(graph, struct flow_loop);
   struct util_dynarray nodes = trefoil_flow_reachable_nodes(graph);
   util_dynarray_foreach(&nodes, struct flow_node *, node) {
      (*node)->loop = function;
      flow_foreach_edge(edge, *node)
         note_edge(&finder, edge);
   }
   find_inner_loops(&finder, graph->start, &nodes, 0);
}
