/* Building and editing a control flow graph. */

#include "graph.h"

static void
add_edge(struct flow_node *from, struct flow_node *to)
{
   from->edges[from->num_edges++] = (struct flow_edge){.from = from, .to = to};
}

static void
read_block(struct flow_graph *graph, nir_block *block)
{
   struct flow_node *node = &graph->block_nodes[block->index];
   node->index = block->index;
   node->block = block;

   nir_block *targets[] = {block->successors[0], block->successors[1]};
   if (targets[1] && graph->impl->structured) {
      node->condition = nir_block_get_following_if(block)->condition.ssa;
   } else if (targets[1]) {
      nir_jump_instr *jump = nir_instr_as_jump(nir_block_last_instr(block));
      node->condition = jump->condition.ssa;
      targets[0] = jump->target;
      targets[1] = jump->else_target;
   }
   for (unsigned i = 0; i < ARRAY_SIZE(targets) && targets[i]; i++)
      add_edge(node, &graph->block_nodes[targets[i]->index]);
}

struct flow_graph *
trefoil_flow_graph_create(nir_function_impl *impl)
{
   nir_metadata_require(impl, nir_metadata_block_index);

   struct flow_graph *graph = rzalloc(NULL, struct flow_graph);
   graph->impl = impl;
   graph->num_nodes = impl->end_block->index + 1;
   graph->block_nodes = rzalloc_array(graph, struct flow_node, graph->num_nodes);
   graph->start = &graph->block_nodes[nir_start_block(impl)->index];
   graph->end = &graph->block_nodes[impl->end_block->index];

   nir_foreach_block_unstructured(block, impl)
      read_block(graph, block);
   read_block(graph, impl->end_block);
   return graph;
}

void
trefoil_flow_goto(struct flow_node *from, struct flow_node *to)
{
   from->condition = NULL;
   from->num_edges = 0;
   add_edge(from, to);
}

static struct flow_node *
select_between(struct flow_graph *graph, nir_variable *selector, struct flow_node **targets,
               unsigned start, unsigned end)
{
   if (end - start == 1)
      return targets[start];

   struct flow_node *node = rzalloc(graph, struct flow_node);
   node->index = graph->num_nodes++;
   node->selector = selector;
   node->pivot = start + (end - start) / 2;
   add_edge(node, select_between(graph, selector, targets, start, node->pivot));
   add_edge(node, select_between(graph, selector, targets, node->pivot, end));
   return node;
}

struct flow_node *
trefoil_flow_select(struct flow_graph *graph, nir_variable *selector, struct flow_node **targets,
                    unsigned count)
{
   return select_between(graph, selector, targets, 0, count);
}

struct util_dynarray
trefoil_flow_reachable_nodes(struct flow_graph *graph)
{
   bool *seen = rzalloc_array(graph, bool, graph->num_nodes);
   struct util_dynarray nodes;
   util_dynarray_init(&nodes, graph);
   util_dynarray_append(&nodes, graph->start);

   for (unsigned i = 0; i < util_dynarray_num_elements(&nodes, struct flow_node *); i++) {
      struct flow_node *node = *util_dynarray_element(&nodes, struct flow_node *, i);
      flow_foreach_edge(edge, node) {
         if (!seen[edge->to->index])
            util_dynarray_append(&nodes, edge->to);
         seen[edge->to->index] = true;
      }
   }
   ralloc_free(seen);
   return nodes;
}
