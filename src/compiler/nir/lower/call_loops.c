/* Having several calls share one copy of a function, on a driver that has no functions.
 *
 *    f(a);                 x = a;
 *    B;                    for (n = 1;; n++) {
 *    f(b);         ->         f(x);
 *    C;                       if (n == 3) break;
 *    f(c);                    if (n == 1) { B; x = b; }
 *                             if (n == 2) { C; x = c; }
 *                          }
 *
 * Every invocation that enters the loop takes the same path through it, so barriers and subgroup
 * operations meet as they did.
 */

#include "calls.h"
#include "nir_control_flow.h"

#define MAX_CALLS 64

/* Calls of one function, in one list of control flow that nothing between them jumps out of. */
struct run {
   nir_call_instr *calls[MAX_CALLS];
   unsigned count;
};

static bool
jumps_out(nir_cf_node *node)
{
   if (node->type != nir_cf_node_if)
      return false;

   nir_loop *own = trefoil_innermost_loop(nir_cf_node_as_block(nir_cf_node_prev(node)));
   nir_foreach_block_in_cf_node(block, node) {
      if (nir_block_ends_in_jump(block) && trefoil_innermost_loop(block) == own)
         return true;
   }
   return false;
}

/* A variable whose address went through the loop would have to stay in memory. */
static bool
can_join(const struct run *run, nir_call_instr *call)
{
   for (unsigned i = 0; run->count && i < call->num_params; i++) {
      const nir_deref_instr *deref = nir_src_as_deref(call->params[i]);
      if (call->callee->params[i].is_return) {
         if (!deref)
            return false;
      } else if (deref && call->params[i].ssa != run->calls[0]->params[i].ssa &&
                 deref->modes != nir_var_mem_global && deref->modes != nir_var_mem_constant) {
         return false;
      }
   }
   return run->count < MAX_CALLS;
}

static bool
find_run(struct exec_list *list, const nir_function *callee, struct run *run)
{
   run->count = 0;
   foreach_list_typed(nir_cf_node, node, node, list) {
      if (jumps_out(node)) {
         if (run->count > 1)
            return true;
         run->count = 0;
      }
      if (node->type != nir_cf_node_block)
         continue;
      nir_foreach_instr(instr, nir_cf_node_as_block(node)) {
         nir_call_instr *call = trefoil_as_call(instr);
         if (call && call->callee == callee && can_join(run, call))
            run->calls[run->count++] = call;
      }
   }
   if (run->count > 1)
      return true;

   foreach_list_typed(nir_cf_node, node, node, list) {
      if (node->type == nir_cf_node_loop && find_run(&nir_cf_node_as_loop(node)->body, callee, run))
         return true;
      if (node->type == nir_cf_node_if &&
          (find_run(&nir_cf_node_as_if(node)->then_list, callee, run) ||
           find_run(&nir_cf_node_as_if(node)->else_list, callee, run)))
         return true;
   }
   return false;
}

static bool
varies(const struct run *run, unsigned param)
{
   for (unsigned i = 1; i < run->count; i++) {
      if (run->calls[i]->params[param].ssa != run->calls[0]->params[param].ssa)
         return true;
   }
   return false;
}

/* Has every call pass a parameter the same way, and gives the variable that it goes through. */
static nir_variable *
share_param(nir_builder *b, const struct run *run, unsigned param)
{
   const bool is_return = run->calls[0]->callee->params[param].is_return;
   if (!is_return && !varies(run, param))
      return NULL;

   const nir_def *first = run->calls[0]->params[param].ssa;
   const glsl_type *type = is_return ? nir_def_as_deref(first)->type : trefoil_type_of(first);
   nir_variable *var = nir_local_variable_create(b->impl, type, NULL);
   for (unsigned i = 0; i < run->count; i++) {
      nir_call_instr *call = run->calls[i];
      if (is_return) {
         b->cursor = nir_after_instr(&call->instr);
         nir_copy_deref(b, nir_src_as_deref(call->params[param]), nir_build_deref_var(b, var));
      } else {
         b->cursor = nir_before_instr(&call->instr);
         nir_store_var(b, var, call->params[param].ssa, ~0);
      }
   }
   return var;
}

static void
make_loop(nir_builder *b, const struct run *run)
{
   nir_call_instr *first = run->calls[0];
   nir_variable **shared = ralloc_array(NULL, nir_variable *, first->num_params);
   for (unsigned i = 0; i < first->num_params; i++)
      shared[i] = share_param(b, run, i);

   nir_cf_list between[MAX_CALLS];
   for (unsigned i = 1; i < run->count; i++) {
      nir_cf_extract(&between[i], nir_after_instr(&first->instr),
                     nir_before_instr(&run->calls[i]->instr));
      nir_instr_remove(&run->calls[i]->instr);
   }

   b->cursor = nir_before_instr(&first->instr);
   nir_variable *made = nir_local_variable_create(b->impl, glsl_uint_type(), "calls");
   nir_store_var(b, made, nir_imm_int(b, 0), 1);
   nir_loop *loop = nir_push_loop(b);
   trefoil_hint_unroll(b, TREFOIL_DONT_UNROLL);

   nir_call_instr *call = nir_call_instr_create(b->shader, first->callee);
   for (unsigned i = 0; i < first->num_params; i++) {
      nir_def *value = first->params[i].ssa;
      if (shared[i]) {
         nir_deref_instr *deref = nir_build_deref_var(b, shared[i]);
         value = first->callee->params[i].is_return ? &deref->def : nir_load_deref(b, deref);
      }
      call->params[i] = nir_src_for_ssa(value);
   }
   nir_builder_instr_insert(b, &call->instr);

   nir_def *count = nir_iadd_imm(b, nir_load_var(b, made), 1);
   nir_store_var(b, made, count, 1);
   nir_break_if(b, nir_ieq_imm(b, count, run->count));
   for (unsigned i = 1; i < run->count; i++) {
      nir_if *turn = nir_push_if(b, nir_ieq_imm(b, count, i));
      nir_cf_reinsert(&between[i], b->cursor);
      b->cursor = nir_after_cf_node(&turn->cf_node);
   }
   nir_pop_loop(b, loop);
   nir_instr_remove(&first->instr);
   ralloc_free(shared);
}

bool
trefoil_loop_calls(nir_function_impl *impl, const nir_function *callee)
{
   struct run run;
   if (!find_run(&impl->body, callee, &run))
      return false;

   nir_foreach_block(block, impl)
      nir_lower_phis_to_regs_block(block, false);
   nir_builder b = nir_builder_create(impl);
   do {
      make_loop(&b, &run);
   } while (find_run(&impl->body, callee, &run));

   nir_progress(true, impl, nir_metadata_none);
   nir_rematerialize_derefs_in_use_blocks_impl(impl);
   nir_repair_ssa_impl(impl);
   nir_lower_reg_intrinsics_to_ssa_impl(impl);
   return true;
}
