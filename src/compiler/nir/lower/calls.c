/* Inlining, and keeping calls where that would make a kernel huge.
 *
 * A call costs time to run, since its result and whatever its pointers reach stay in memory. So a
 * kernel that is small with every call inlined has none. In a larger one, functions stay functions,
 * those that save the most code first, until it is small or none would save much. A driver with no
 * functions gets loops in their place.
 */

#include "passes.h"

/* In the units of trefoil_instr_weight. LLVM takes about a second over this much. */
#define SMALL_KERNEL 4000
/* Loops cost more to run than calls do. */
#define LARGE_KERNEL (4 * SMALL_KERNEL)
/* The least that a function has to save. */
#define MIN_SAVING 500
/* What a call adds to its caller, and the least that a function has to weigh for that not to show.
 */
#define CALL_WEIGHT         32
#define MIN_FUNCTION_WEIGHT 128
/* With pointers to the caller's variables, those limits are this many times higher. */
#define POINTER_PENALTY 8

/* llvmpipe has room for 32, and two are its own. */
#define MAX_PARAMS 30

struct function {
   nir_function *nir;
   /* In the graph's order. */
   int position;
   /* A `struct function *` for each call. */
   struct util_dynarray callees;

   /* Whether it and all that it calls can run outside the entry point. */
   bool is_callable;
   bool takes_private_pointers;
   bool is_kept;
   uint64_t own_weight;

   /* These two follow from which functions are kept. */
   uint64_t inlined_weight;
   uint64_t copies;
};

struct call_graph {
   struct hash_table *by_function;
   /* A `struct function *` for each, with callees before their callers. */
   struct util_dynarray order;
};

/* Barriers, images and system values need what only the entry point has. */
static bool
is_callable(nir_instr *instr)
{
   switch (instr->type) {
   case nir_instr_type_deref: {
      const nir_deref_instr *deref = nir_instr_as_deref(instr);
      return nir_deref_mode_must_be(deref, nir_var_mem_generic | nir_var_mem_constant) &&
             deref->modes != nir_var_shader_temp &&
             !trefoil_is_opaque(glsl_without_array(deref->type));
   }
   case nir_instr_type_intrinsic:
      switch (nir_instr_as_intrinsic(instr)->intrinsic) {
      case nir_intrinsic_convert_alu_types:
      case nir_intrinsic_copy_deref:
      case nir_intrinsic_deref_atomic:
      case nir_intrinsic_deref_atomic_swap:
      case nir_intrinsic_load_deref:
      case nir_intrinsic_load_kernel_input:
      case nir_intrinsic_load_param:
      case nir_intrinsic_memcpy_deref:
      case nir_intrinsic_store_deref:
      case nir_intrinsic_use:
         return true;
      default:
         return false;
      }
   default:
      return instr->type != nir_instr_type_tex;
   }
}

static bool
has_callable_params(const nir_function *function)
{
   for (unsigned i = 0; i < function->num_params; i++) {
      if (function->params[i].bit_size == 1)
         return false;
   }
   return function->num_params <= MAX_PARAMS;
}

static bool
casts_param_to_private(const nir_function *function, nir_instr *instr)
{
   const nir_deref_instr *cast = trefoil_as_deref(instr);
   if (!cast || cast->deref_type != nir_deref_type_cast ||
       !nir_deref_mode_may_be(cast, nir_var_function_temp))
      return false;

   const nir_intrinsic_instr *param = nir_src_as_intrinsic(cast->parent);
   return param && param->intrinsic == nir_intrinsic_load_param &&
          !function->params[nir_intrinsic_param_idx(param)].is_return;
}

/* Recursion has been refused already. */
static struct function *
visit(struct call_graph *graph, nir_function *nir)
{
   struct hash_entry *entry = _mesa_hash_table_search(graph->by_function, nir);
   if (entry)
      return entry->data;

   struct function *function = rzalloc(graph->by_function, struct function);
   function->nir = nir;
   function->is_callable = true;
   util_dynarray_init(&function->callees, function);
   nir_foreach_block(block, nir->impl) {
      nir_foreach_instr(instr, block) {
         if (instr->type == nir_instr_type_call) {
            struct function *callee = visit(graph, nir_instr_as_call(instr)->callee);
            util_dynarray_append(&function->callees, callee);
            function->is_callable &= callee->is_callable;
         } else {
            function->own_weight += trefoil_instr_weight(instr);
            function->is_callable &= is_callable(instr);
            function->takes_private_pointers |= casts_param_to_private(nir, instr);
         }
      }
   }

   _mesa_hash_table_insert(graph->by_function, nir, function);
   function->position = util_dynarray_num_elements(&graph->order, struct function *);
   util_dynarray_append(&graph->order, function);
   return function;
}

/* Gives the weight of all that would be left. */
static uint64_t
weigh(struct call_graph *graph)
{
   uint64_t total = 0;
   util_dynarray_foreach(&graph->order, struct function *, entry) {
      struct function *function = *entry;
      function->copies = 0;
      function->inlined_weight = function->own_weight;
      util_dynarray_foreach(&function->callees, struct function *, callee)
         function->inlined_weight += (*callee)->is_kept ? CALL_WEIGHT : (*callee)->inlined_weight;
      if (function->is_kept)
         total += function->inlined_weight;
   }

   util_dynarray_foreach_reverse(&graph->order, struct function *, entry) {
      struct function *function = *entry;
      util_dynarray_foreach(&function->callees, struct function *, callee)
         (*callee)->copies += function->is_kept ? 1 : function->copies;
   }
   return total;
}

/* The function whose keeping would save the most, or null if none is worth it. */
static struct function *
choose_next(struct call_graph *graph)
{
   const uint64_t total = weigh(graph);
   struct function *best = NULL;
   int64_t best_saving = 0;
   util_dynarray_foreach(&graph->order, struct function *, entry) {
      struct function *function = *entry;
      const unsigned penalty = function->takes_private_pointers ? POINTER_PENALTY : 1;
      if (function->is_kept || !function->is_callable || !has_callable_params(function->nir) ||
          total <= SMALL_KERNEL * penalty ||
          function->inlined_weight < MIN_FUNCTION_WEIGHT * penalty)
         continue;

      const int64_t saving =
         (function->copies - 1) * function->inlined_weight - function->copies * CALL_WEIGHT;
      if (saving >= MIN_SAVING * penalty && saving > best_saving) {
         best = function;
         best_saving = saving;
      }
   }
   return best;
}

static bool
inline_call(nir_builder *b, nir_instr *instr, void *data)
{
   if (instr->type != nir_instr_type_call || nir_instr_as_call(instr)->callee->dont_inline)
      return false;

   nir_call_instr *call = nir_instr_as_call(instr);
   nir_def **params = ralloc_array(NULL, nir_def *, call->num_params);
   for (unsigned i = 0; i < call->num_params; i++)
      params[i] = call->params[i].ssa;

   b->cursor = nir_instr_remove(instr);
   nir_inline_function_impl(b, call->callee->impl, params, NULL);
   ralloc_free(params);
   return true;
}

static int
heavier_first(const void *a, const void *b)
{
   const struct function *x = *(struct function *const *)a;
   const struct function *y = *(struct function *const *)b;
   if (x->inlined_weight != y->inlined_weight)
      return x->inlined_weight > y->inlined_weight ? -1 : 1;
   return x->position - y->position;
}

/* A loop splits up the calls to other functions that are between its own. */
static void
loop_heavy_calls(struct function *function)
{
   const unsigned count = util_dynarray_num_elements(&function->callees, struct function *);
   struct function **callees = function->callees.data;
   if (count < 2)
      return;

   qsort(callees, count, sizeof(*callees), heavier_first);
   for (unsigned start = 0, end = 0; start < count; start = end) {
      while (end < count && callees[end] == callees[start])
         end++;
      const uint64_t weight = callees[start]->inlined_weight;
      if (weight >= MIN_FUNCTION_WEIGHT && (end - start - 1) * weight >= MIN_SAVING)
         trefoil_loop_calls(function->nir->impl, callees[start]->nir);
   }
}

bool
trefoil_inline_functions(nir_shader *nir)
{
   struct call_graph graph = {.by_function = _mesa_pointer_hash_table_create(NULL)};
   util_dynarray_init(&graph.order, graph.by_function);
   visit(&graph, nir_shader_get_entrypoint(nir)->function)->is_kept = true;

   if (nir->options->driver_functions) {
      for (struct function *next = choose_next(&graph); next; next = choose_next(&graph))
         next->is_kept = true;
   }

   const bool wants_loops = !nir->options->driver_functions && weigh(&graph) > LARGE_KERNEL;

   /* nir_inline_functions has opinions of its own where a driver has functions. */
   nir_foreach_function(function, nir)
      function->dont_inline = false;
   util_dynarray_foreach(&graph.order, struct function *, entry) {
      nir_function *function = (*entry)->nir;
      function->dont_inline = (*entry)->is_kept && !function->is_entrypoint;
      if (wants_loops)
         loop_heavy_calls(*entry);
      if (nir_function_instructions_pass(function->impl, inline_call, nir_metadata_none, NULL))
         nir_index_ssa_defs(function->impl);
   }
   ralloc_free(graph.by_function);

   nir_foreach_function_safe(function, nir) {
      /* A back end may take a function for the C library's of the same name. */
      if (function->dont_inline)
         function->name = ralloc_asprintf(function, "cl.%s", function->name ? function->name : "");
      else if (!function->is_entrypoint)
         exec_node_remove(&function->node);
   }
   return true;
}
