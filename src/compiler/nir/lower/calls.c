/* Inlining, and what is done instead where that would make a kernel huge.
 *
 * A call costs time to run, since its result and whatever its pointers reach stay in memory. So a
 * kernel that is small with every call inlined has none. In a larger one, functions stay functions,
 * those that save the most code first, until it is small or none would save much. Where the driver
 * cannot have them, runs of calls become loops, and if that is not enough, the calls of a function
 * share one copy of it.
 */

#include "calls.h"

/* In the units of trefoil_instr_weight. LLVM takes about a second over this much. */
#define SMALL_KERNEL 4000
/* Loops cost more to run than calls do, and shared copies more again. */
#define LARGE_KERNEL (4 * SMALL_KERNEL)
#define HUGE_KERNEL  (8 * SMALL_KERNEL)
/* docs/reference/limits.md has the same number. */
#define MAX_KERNEL 10000000
/* The least that a function has to save. */
#define MIN_SAVING 500
/* What a call adds to its caller, and the least that a function has to weigh for that not to show.
 */
#define CALL_WEIGHT         32
#define MIN_FUNCTION_WEIGHT 128
/* With pointers to the caller's variables, those limits are this many times higher. */
#define POINTER_PENALTY 8

enum treatment {
   INLINED,
   KEPT,
   SHARED,
};

struct function {
   nir_function *nir;
   /* In the graph's order. */
   int position;
   /* A `struct function *` for each call. */
   struct util_dynarray callees;
   enum treatment treatment;

   /* These are about it and all that it calls. */
   bool needs_entry_point;
   bool needs_convergence;
   bool takes_images;

   bool can_fit_parameters;
   bool takes_private_pointers;
   uint64_t own_weight;
   uint64_t own_bytes;

   /* These follow from the treatments. A tree of calls soon has more copies than 64 bits count. */
   double inlined_weight;
   double copies;

   /* For callers that need convergence: a clone with the shared functions in it, or null. */
   nir_function_impl *with_shared;
};

/* A ralloc context. */
struct call_graph {
   struct hash_table *by_function;
   /* A `struct function *` for each, with callees before their callers. */
   struct util_dynarray order;
};

/* Barriers, images and subgroups need what only the entry point has. */
static bool
needs_entry_point(nir_instr *instr)
{
   switch (instr->type) {
   case nir_instr_type_deref: {
      const nir_deref_instr *deref = nir_instr_as_deref(instr);
      const nir_variable_mode modes = nir_var_mem_generic | nir_var_mem_constant;
      if (deref->modes == nir_var_system_value)
         return !glsl_type_is_vector_or_scalar(deref->type);
      return !nir_deref_mode_must_be(deref, modes) || deref->modes == nir_var_shader_temp ||
             trefoil_is_opaque(glsl_without_array(deref->type));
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
      case nir_intrinsic_load_printf_buffer_address:
      case nir_intrinsic_memcpy_deref:
      case nir_intrinsic_store_deref:
      case nir_intrinsic_use:
         return false;
      default:
         return true;
      }
   default:
      return instr->type == nir_instr_type_tex;
   }
}

static bool
needs_convergence(nir_instr *instr)
{
   if (instr->type != nir_instr_type_intrinsic)
      return false;
   const nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
   return intr->intrinsic == nir_intrinsic_barrier
             ? nir_intrinsic_execution_scope(intr) != SCOPE_NONE
             : nir_intrinsic_has_semantic(intr, NIR_INTRINSIC_SUBGROUP);
}

/* Whether it is an image or sampler that only inlining can tell. */
static bool
is_unknown_image(nir_instr *instr)
{
   const nir_deref_instr *deref = trefoil_as_deref(instr);
   return deref && trefoil_is_opaque(deref->type) && deref->deref_type == nir_deref_type_cast &&
          !nir_src_as_deref(deref->parent);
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

   struct function *function = rzalloc(graph, struct function);
   function->nir = nir;
   function->can_fit_parameters = trefoil_can_fit_parameters(nir);
   util_dynarray_init(&function->callees, function);
   uint64_t num_instrs = 0;
   nir_foreach_block(block, nir->impl) {
      nir_foreach_instr(instr, block) {
         num_instrs++;
         if (instr->type == nir_instr_type_call) {
            struct function *callee = visit(graph, nir_instr_as_call(instr)->callee);
            util_dynarray_append(&function->callees, callee);
            function->needs_entry_point |= callee->needs_entry_point;
            function->needs_convergence |= callee->needs_convergence;
            function->takes_images |= callee->takes_images;
         } else {
            function->own_weight += trefoil_instr_weight(instr);
            function->needs_entry_point |= needs_entry_point(instr);
            function->needs_convergence |= needs_convergence(instr);
            function->takes_images |= is_unknown_image(instr);
            function->takes_private_pointers |= casts_param_to_private(nir, instr);
         }
      }
   }
   /* What costs a back end nothing still has to be copied. */
   function->own_weight = MAX2(function->own_weight, 1 + (num_instrs + nir->impl->num_blocks) / 16);
   nir_foreach_function_temp_variable(var, nir->impl)
      function->own_bytes += glsl_get_cl_size(var->type);

   _mesa_hash_table_insert(graph->by_function, nir, function);
   function->position = util_dynarray_num_elements(&graph->order, struct function *);
   util_dynarray_append(&graph->order, function);
   return function;
}

/* The functions that an earlier graph has marked `dont_inline` are kept. */
static struct call_graph *
build_graph(nir_shader *nir)
{
   struct call_graph *graph = ralloc(NULL, struct call_graph);
   graph->by_function = _mesa_pointer_hash_table_create(graph);
   util_dynarray_init(&graph->order, graph);
   visit(graph, nir_shader_get_entrypoint(nir)->function);
   util_dynarray_foreach(&graph->order, struct function *, function) {
      if ((*function)->nir->is_entrypoint || (*function)->nir->dont_inline)
         (*function)->treatment = KEPT;
   }
   return graph;
}

/* A `nir_function *` for each function that has one of the treatments in a mask, in order. */
static struct util_dynarray
list_functions(struct call_graph *graph, unsigned treatments)
{
   struct util_dynarray list;
   util_dynarray_init(&list, graph);
   util_dynarray_foreach(&graph->order, struct function *, function) {
      if (treatments & BITFIELD_BIT((*function)->treatment))
         util_dynarray_append(&list, (*function)->nir);
   }
   return list;
}

/* Gives the weight of all that would be left. */
static double
weigh(struct call_graph *graph)
{
   double total = 0;
   util_dynarray_foreach(&graph->order, struct function *, entry) {
      struct function *function = *entry;
      function->copies = 0;
      function->inlined_weight = function->own_weight;
      util_dynarray_foreach(&function->callees, struct function *, callee) {
         function->inlined_weight +=
            (*callee)->treatment == INLINED ? (*callee)->inlined_weight : CALL_WEIGHT;
      }
      if (function->treatment != INLINED)
         total += function->inlined_weight;
   }

   util_dynarray_foreach_reverse(&graph->order, struct function *, entry) {
      struct function *function = *entry;
      util_dynarray_foreach(&function->callees, struct function *, callee)
         (*callee)->copies += function->treatment == INLINED ? function->copies : 1;
   }
   return total;
}

/* A kept function has no shared one among its callees, since those need the entry point. */
static bool
can_be(const struct function *function, enum treatment treatment)
{
   if (treatment == KEPT)
      return !function->needs_entry_point && function->can_fit_parameters;
   return !function->needs_convergence && !function->takes_images &&
          (function->needs_entry_point || !function->nir->shader->options->driver_functions);
}

/* The function for which the treatment would save the most, or null if none is worth it. */
static struct function *
choose_next(struct call_graph *graph, enum treatment treatment, double allowed_weight)
{
   const double total = weigh(graph);
   struct function *best = NULL;
   double best_saving = 0;
   util_dynarray_foreach(&graph->order, struct function *, entry) {
      struct function *function = *entry;
      const unsigned penalty = function->takes_private_pointers ? POINTER_PENALTY : 1;
      if (function->treatment != INLINED || !can_be(function, treatment) ||
          total <= allowed_weight * penalty ||
          function->inlined_weight < MIN_FUNCTION_WEIGHT * penalty)
         continue;

      const double saving =
         (function->copies - 1) * function->inlined_weight - function->copies * CALL_WEIGHT;
      if (saving >= MIN_SAVING * penalty && saving > best_saving) {
         best = function;
         best_saving = saving;
      }
   }
   return best;
}

static void
choose(struct call_graph *graph, enum treatment treatment, double allowed_weight)
{
   for (struct function *next; (next = choose_next(graph, treatment, allowed_weight));) {
      next->treatment = treatment;
      next->nir->dont_inline = treatment == KEPT;
   }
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
      const double weight = callees[start]->inlined_weight;
      if (callees[start]->treatment == INLINED && weight >= MIN_FUNCTION_WEIGHT &&
          (end - start - 1) * weight >= MIN_SAVING)
         trefoil_loop_calls(function->nir->impl, callees[start]->nir);
   }
}

static struct call_graph *
choose_treatments(nir_shader *nir)
{
   /* nir_inline_functions has opinions of its own where a driver has functions. */
   nir_foreach_function(function, nir)
      function->dont_inline = false;

   struct call_graph *graph = build_graph(nir);
   if (weigh(graph) <= SMALL_KERNEL)
      return graph;

   const struct util_dynarray all = list_functions(graph, ~0u);
   trefoil_propagate_arguments(&all);
   nir_opt_dce(nir);
   ralloc_free(graph);
   graph = build_graph(nir);

   const bool has_functions = nir->options->driver_functions;
   if (has_functions)
      choose(graph, KEPT, SMALL_KERNEL);
   if (weigh(graph) <= (has_functions ? HUGE_KERNEL : LARGE_KERNEL))
      return graph;

   if (!has_functions) {
      util_dynarray_foreach(&graph->order, struct function *, function)
         loop_heavy_calls(*function);
      ralloc_free(graph);
      graph = build_graph(nir);
   }

   /* Once even the functions with private pointers have to be shared, little is left to lose. */
   choose(graph, SHARED, weigh(graph) > HUGE_KERNEL * POINTER_PENALTY ? SMALL_KERNEL : HUGE_KERNEL);
   return graph;
}

static bool
check_size(struct call_graph *graph, const struct clc_logger *logger)
{
   const double weight = weigh(graph);
   if (weight > MAX_KERNEL) {
      clc_error(logger,
                "it would have %.3g operations, where the limit is %u: a function is inlined at "
                "each call if it reaches a barrier or a sub-group function, or is given different "
                "images\n",
                weight, MAX_KERNEL);
      return false;
   }

   /* NIR lays them out in 32 bits. */
   double bytes = 0;
   util_dynarray_foreach(&graph->order, struct function *, entry) {
      const struct function *function = *entry;
      bytes += function->own_bytes * (function->treatment == INLINED ? function->copies : 1);
   }
   if (bytes > INT32_MAX) {
      clc_error(logger, "with its calls inlined, it has %.3g bytes of private memory\n", bytes);
      return false;
   }
   return true;
}

struct inliner {
   struct call_graph *graph;
   struct util_dynarray shared;
   const struct function *caller;
};

/* Invocations would not meet at a barrier that is among the loops which sharing makes. So copies
 * are only shared within each call that a function with a barrier makes to one without.
 */
static const nir_function_impl *
body_to_inline(struct inliner *inliner, struct function *callee)
{
   if (callee->treatment == KEPT)
      return NULL;
   if (!inliner->shared.size || !inliner->caller->needs_convergence || callee->needs_convergence)
      return callee->treatment == INLINED ? callee->nir->impl : NULL;

   if (!callee->with_shared) {
      callee->with_shared = nir_function_impl_clone(callee->nir->shader, callee->nir->impl);
      callee->with_shared->function = callee->nir;
      trefoil_share_calls(callee->with_shared, &inliner->shared);
   }
   return callee->with_shared;
}

static bool
inline_call(nir_builder *b, nir_instr *instr, void *data)
{
   struct inliner *inliner = data;
   nir_call_instr *call = trefoil_as_call(instr);
   if (!call)
      return false;
   struct function *callee =
      _mesa_hash_table_search(inliner->graph->by_function, call->callee)->data;
   const nir_function_impl *body = body_to_inline(inliner, callee);
   if (!body)
      return false;

   nir_def **params = ralloc_array(NULL, nir_def *, call->num_params);
   for (unsigned i = 0; i < call->num_params; i++)
      params[i] = call->params[i].ssa;

   b->cursor = nir_instr_remove(instr);
   nir_inline_function_impl(b, body, params, NULL);
   ralloc_free(params);
   return true;
}

static void
inline_calls(struct call_graph *graph)
{
   struct inliner inliner = {graph, list_functions(graph, BITFIELD_BIT(SHARED))};
   util_dynarray_foreach(&graph->order, struct function *, function) {
      nir_function_impl *impl = (*function)->nir->impl;
      inliner.caller = *function;
      if (nir_function_instructions_pass(impl, inline_call, nir_metadata_none, &inliner))
         nir_index_ssa_defs(impl);
      if (impl->function->is_entrypoint)
         trefoil_share_calls(impl, &inliner.shared);
   }
}

bool
trefoil_inline_functions(nir_shader *nir, const struct clc_logger *logger)
{
   struct call_graph *graph = choose_treatments(nir);
   if (!check_size(graph, logger)) {
      ralloc_free(graph);
      return false;
   }
   inline_calls(graph);

   nir_foreach_function_safe(function, nir) {
      /* A back end may take a function for the C library's of the same name. */
      if (function->dont_inline)
         function->name = ralloc_asprintf(function, "cl.%s", function->name ? function->name : "");
      else if (!function->is_entrypoint)
         exec_node_remove(&function->node);
   }

   const struct util_dynarray kept = list_functions(graph, BITFIELD_BIT(KEPT));
   if (util_dynarray_num_elements(&kept, nir_function *) > 1) {
      trefoil_fit_parameters(&kept);
      nir_opt_copy_prop(nir);
      nir_fixup_deref_modes(nir);
   }
   ralloc_free(graph);
   return true;
}
