/* A function's control flow as a graph, which can be edited and then emitted as structured NIR. */
#pragma once

#include "passes.h"

struct flow_edge {
   struct flow_node *from;
   struct flow_node *to;
   /* If not null, taking the edge stores `value` in it. */
   nir_variable *selector;
   unsigned value;
};

struct flow_loop {
   /* Both are null for the function itself, which counts as the outermost loop. */
   struct flow_loop *parent;
   struct flow_node *header;
};

struct flow_node {
   /* From 0 to below the graph's `num_nodes`. */
   unsigned index;
   /* The instructions, or null. */
   nir_block *block;

   /* Of two edges, the first is taken if `condition` is true. With no condition, it is taken if
    * `selector` holds less than `pivot`.
    */
   unsigned num_edges;
   struct flow_edge edges[2];
   nir_def *condition;
   nir_variable *selector;
   unsigned pivot;

   /* The innermost one, once trefoil_flow_find_loops has run. */
   struct flow_loop *loop;
};

/* A ralloc context. */
struct flow_graph {
   nir_function_impl *impl;
   unsigned num_nodes;
   /* By the index of their blocks. */
   struct flow_node *block_nodes;
   struct flow_node *start;
   struct flow_node *end;
};

#define flow_foreach_edge(edge, node)                                                              \
   for (struct flow_edge *edge = (node)->edges; edge < (node)->edges + (node)->num_edges; edge++)

/* The function may be structured or not, but has no phis. */
struct flow_graph *trefoil_flow_graph_create(nir_function_impl *impl);

/* Ends a node with an unconditional jump. */
void trefoil_flow_goto(struct flow_node *from, struct flow_node *to);

/* Adds a balanced tree of nodes that leads to `targets[selector]`, and returns its root. */
struct flow_node *trefoil_flow_select(struct flow_graph *graph, nir_variable *selector,
                                      struct flow_node **targets, unsigned count);

/* The nodes that are reachable from the start, as `struct flow_node *`. */
struct util_dynarray trefoil_flow_reachable_nodes(struct flow_graph *graph);

/* Sets the loop of each such node, and adds nodes until each loop is entered only at its header. */
void trefoil_flow_find_loops(struct flow_graph *graph);

/* Replaces the function's body with ifs and loops that do what the graph says, and frees the graph.
 */
void trefoil_flow_structurize(struct flow_graph *graph);
