/* Having all the calls of a function share one inlined copy of it.
 *
 * OpenCL has no recursion, so a function needs no stack. A call stores its arguments and its own
 * number in variables and jumps to the copy, which jumps back by that number. Calls that exclude
 * each other, as in the cases of a switch, just meet and part again. Others end up in a loop, which
 * invocations may go round different numbers of times.
 */

#include "calls.h"
#include "flow/graph.h"

struct shared_function {
   /* A `nir_if *` in place of each call, to end a block there. The first holds the copy. */
   struct util_dynarray sites;
   nir_variable *caller;
};

static void
replace_calls(nir_builder *b, const struct util_dynarray *calls, struct shared_function *shared)
{
   const nir_call_instr *first = *util_dynarray_element(calls, nir_call_instr *, 0);
   const nir_function *callee = first->callee;
   nir_variable **variables = ralloc_array(NULL, nir_variable *, callee->num_params);
   for (unsigned i = 0; i < callee->num_params; i++) {
      const glsl_type *type = callee->params[i].is_return
                                 ? glsl_get_bare_type(callee->params[i].type)
                                 : trefoil_type_of(first->params[i].ssa);
      variables[i] = nir_local_variable_create(b->impl, type, NULL);
   }
   shared->caller = nir_local_variable_create(b->impl, glsl_uint_type(), "caller");

   unsigned number = 0;
   util_dynarray_foreach(calls, nir_call_instr *, entry) {
      nir_call_instr *call = *entry;
      b->cursor = nir_before_instr(&call->instr);
      for (unsigned i = 0; i < callee->num_params; i++) {
         if (!callee->params[i].is_return)
            nir_store_var(b, variables[i], call->params[i].ssa, ~0);
      }
      nir_store_var(b, shared->caller, nir_imm_int(b, number++), 1);

      nir_if *site = nir_push_if(b, nir_imm_true(b));
      nir_pop_if(b, site);
      util_dynarray_append(&shared->sites, site);
      if (callee->num_params && callee->params[0].is_return) {
         nir_deref_instr *result = nir_build_deref_var(b, variables[0]);
         nir_copy_deref(
            b, nir_build_deref_cast(b, call->params[0].ssa, nir_var_function_temp, result->type, 0),
            result);
      }
      nir_instr_remove(&call->instr);
   }

   nir_if *first_site = *util_dynarray_element(&shared->sites, nir_if *, 0);
   b->cursor = nir_before_cf_list(&first_site->then_list);
   nir_def **params = ralloc_array(variables, nir_def *, callee->num_params);
   for (unsigned i = 0; i < callee->num_params; i++) {
      nir_deref_instr *deref = nir_build_deref_var(b, variables[i]);
      params[i] = callee->params[i].is_return ? &deref->def : nir_load_deref(b, deref);
   }
   nir_inline_function_impl(b, callee->impl, params, NULL);
   ralloc_free(variables);
}

static void
link_sites(struct flow_graph *graph, const struct shared_function *shared)
{
   const unsigned count = util_dynarray_num_elements(&shared->sites, nir_if *);
   nir_if **sites = shared->sites.data;
   struct flow_node *start = &graph->block_nodes[nir_if_first_then_block(sites[0])->index];
   struct flow_node *end = &graph->block_nodes[nir_if_last_then_block(sites[0])->index];

   struct flow_node **returns = ralloc_array(graph, struct flow_node *, count);
   for (unsigned i = 0; i < count; i++) {
      const nir_block *before = nir_cf_node_as_block(nir_cf_node_prev(&sites[i]->cf_node));
      const nir_block *after = nir_cf_node_as_block(nir_cf_node_next(&sites[i]->cf_node));
      trefoil_flow_goto(&graph->block_nodes[before->index], start);
      returns[i] = &graph->block_nodes[after->index];
   }
   trefoil_flow_goto(end, trefoil_flow_select(graph, shared->caller, returns, count));
}

void
trefoil_share_calls(nir_function_impl *impl, const struct util_dynarray *functions)
{
   void *context = ralloc_context(NULL);
   struct util_dynarray all_shared;
   util_dynarray_init(&all_shared, context);

   /* Callers come first, so that every call of a function is there by its turn. */
   nir_builder b = nir_builder_create(impl);
   util_dynarray_foreach_reverse(functions, nir_function *, function) {
      struct util_dynarray calls;
      util_dynarray_init(&calls, context);
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            nir_call_instr *call = trefoil_as_call(instr);
            if (call && call->callee == *function)
               util_dynarray_append(&calls, call);
         }
      }
      if (calls.size) {
         struct shared_function shared;
         util_dynarray_init(&shared.sites, context);
         replace_calls(&b, &calls, &shared);
         util_dynarray_append(&all_shared, shared);
      }
   }

   if (all_shared.size) {
      nir_progress(true, impl, nir_metadata_none);
      nir_index_ssa_defs(impl);
      /* The writes must not move up into the branches of a site, which are about to be bypassed. */
      nir_foreach_block(block, impl)
         nir_lower_phis_to_regs_block(block, true);
      nir_rematerialize_derefs_in_use_blocks_impl(impl);

      struct flow_graph *graph = trefoil_flow_graph_create(impl);
      util_dynarray_foreach(&all_shared, struct shared_function, shared)
         link_sites(graph, shared);
      trefoil_flow_structurize(graph);
      nir_lower_reg_intrinsics_to_ssa_impl(impl);
   }
   ralloc_free(context);
}
