/* For nir_loop_analyze, in Mesa 26.1 at least, on every driver.
 *
 * It estimates a loop's trip count by a division, and tries only the iterations next to that. So it
 * misses the end of a counter that wraps round, or of a float that is rounded at each step. Drivers
 * run it too, and so the counters of such a loop are hidden from it for good.
 */

#include "nir_constant_expressions.h"
#include "passes.h"

/* No loop that is longer than this is unrolled. */
#define MAX_ITERATIONS 1024
#define MAX_COUNTERS   8
#define MAX_DEPTH      8

struct counter {
   nir_phi_instr *phi;
   nir_src *first;
   nir_src *next;
   nir_const_value value;
   bool is_known;
};

struct simulation {
   struct counter counters[MAX_COUNTERS];
   unsigned num_counters;
   unsigned float_controls;
};

/* Fails for a value that depends on more than constants and the counters. */
static bool
evaluate(const struct simulation *simulation, nir_scalar scalar, unsigned depth,
         nir_const_value *result)
{
   scalar = nir_scalar_chase_movs(scalar);
   if (nir_scalar_is_const(scalar)) {
      *result = nir_scalar_as_const_value(scalar);
      return true;
   }
   for (unsigned i = 0; i < simulation->num_counters; i++) {
      if (scalar.def == &simulation->counters[i].phi->def) {
         *result = simulation->counters[i].value;
         return simulation->counters[i].is_known;
      }
   }
   if (!nir_scalar_is_alu(scalar) || depth == MAX_DEPTH)
      return false;

   const nir_op op = nir_scalar_alu_op(scalar);
   const nir_op_info *info = &nir_op_infos[op];
   nir_const_value values[NIR_ALU_MAX_INPUTS], *sources[NIR_ALU_MAX_INPUTS];
   unsigned bit_size = nir_alu_type_get_type_size(info->output_type) ? 0 : scalar.def->bit_size;
   for (unsigned i = 0; i < info->num_inputs; i++) {
      if (info->output_size || info->input_sizes[i])
         return false;
      const nir_scalar source = nir_scalar_chase_alu_src(scalar, i);
      if (!evaluate(simulation, source, depth + 1, &values[i]))
         return false;
      sources[i] = &values[i];
      if (!bit_size && !nir_alu_type_get_type_size(info->input_types[i]))
         bit_size = source.def->bit_size;
   }
   uint16_t poison = 0;
   nir_eval_const_opcode(op, result, &poison, 1, bit_size ?: 32, sources,
                         simulation->float_controls);
   return true;
}

static bool
depends_on(nir_def *def, const nir_def *source, unsigned depth)
{
   const nir_alu_instr *alu = nir_def_is_alu(def) ? nir_def_as_alu(def) : NULL;
   for (unsigned i = 0; alu && depth < MAX_DEPTH && i < nir_op_infos[alu->op].num_inputs; i++) {
      if (depends_on(alu->src[i].src.ssa, source, depth + 1))
         return true;
   }
   return def == source;
}

/* Whether the condition reads the phi's value in this iteration, or through another in the next. */
static bool
reads(nir_def *condition, nir_phi_instr *phi)
{
   nir_foreach_use(use, &phi->def) {
      nir_instr *user = nir_src_use_instr(use);
      if (user->type == nir_instr_type_phi && depends_on(condition, nir_instr_def(user), 0))
         return true;
   }
   return depends_on(condition, &phi->def, 0);
}

/* Those that the condition reads, and that start at a constant. */
static void
find_counters(nir_loop *loop, nir_def *condition, struct simulation *simulation)
{
   nir_block *before = nir_cf_node_as_block(nir_cf_node_prev(&loop->cf_node));
   nir_foreach_phi(phi, nir_loop_first_block(loop)) {
      if (phi->def.num_components != 1 || exec_list_length(&phi->srcs) != 2 ||
          simulation->num_counters == MAX_COUNTERS || !reads(condition, phi))
         continue;

      struct counter counter = {.phi = phi};
      nir_foreach_phi_src(source, phi)
         *(source->pred == before ? &counter.first : &counter.next) = &source->src;
      counter.is_known = evaluate(simulation, nir_get_scalar(counter.first->ssa, 0), 0, &counter.value);
      if (counter.is_known)
         simulation->counters[simulation->num_counters++] = counter;
   }
}

/* How often the loop passes `end`: at most `limit`, or -1 if that is not known. */
static int
count_trips(const nir_loop_terminator *end, struct simulation *simulation, unsigned limit)
{
   const nir_scalar condition = nir_get_scalar(end->nif->condition.ssa, 0);
   for (unsigned trips = 0; trips <= MAX_ITERATIONS && simulation->num_counters; trips++) {
      nir_const_value holds;
      if (trips == limit)
         return trips;
      if (!evaluate(simulation, condition, 0, &holds))
         break;
      if (holds.b != end->continue_from_then)
         return trips;

      struct simulation before = *simulation;
      for (unsigned i = 0; i < simulation->num_counters; i++) {
         struct counter *counter = &simulation->counters[i];
         counter->is_known =
            evaluate(&before, nir_get_scalar(counter->next->ssa, 0), 0, &counter->value);
      }
   }
   return -1;
}

/* Hides the counters that decide on `end`, if it is not passed as often as NIR expects. */
static bool
check_count(nir_shader *nir, nir_loop *loop, const nir_loop_terminator *end, int64_t expected)
{
   struct simulation simulation = {.float_controls = nir->info.float_controls_execution_mode};
   find_counters(loop, end->nif->condition.ssa, &simulation);
   const int trips = count_trips(end, &simulation, MIN2(expected + 1, UINT_MAX));
   if (trips < 0 || trips == expected)
      return false;

   nir_builder b = nir_builder_at(nir_before_cf_node(&loop->cf_node));
   for (unsigned i = 0; i < simulation.num_counters; i++) {
      nir_src *first = simulation.counters[i].first;
      nir_src_rewrite(first, trefoil_hide_value(&b, first->ssa));
   }
   return true;
}

/* For an unsigned counter that starts anywhere, it takes 0 to give the longest loop. But if the
 * counter is stepped before it is tested, one that starts just below 0 takes a trip more.
 */
static bool
hide_unknown_start(nir_loop *loop, nir_def *condition)
{
   nir_block *before = nir_cf_node_as_block(nir_cf_node_prev(&loop->cf_node));
   bool progress = false;
   nir_foreach_phi(phi, nir_loop_first_block(loop)) {
      if (nir_src_is_const(nir_phi_get_src_from_block(phi, before)->src))
         continue;
      nir_foreach_phi_src(next, phi) {
         if (next->pred == before || !nir_def_is_alu(next->src.ssa) ||
             !depends_on(condition, next->src.ssa, 0))
            continue;
         nir_builder b = nir_builder_at(nir_after_block_before_jump(next->pred));
         nir_src_rewrite(&next->src, trefoil_hide_value(&b, next->src.ssa));
         progress = true;
      }
   }
   return progress;
}

static bool
check_loop(nir_shader *nir, nir_loop *loop, bool is_final)
{
   const nir_loop_terminator *limit = loop->info->limiting_terminator;
   if (limit) {
      if (limit->exact_trip_count_unknown && hide_unknown_start(loop, limit->nif->condition.ssa))
         return true;
      return check_count(nir, loop, limit, loop->info->max_trip_count);
   }
   if (!is_final)
      return false;

   /* A driver may reshape a short loop that NIR cannot count now into one that it miscounts. */
   bool progress = false;
   list_for_each_entry(nir_loop_terminator, end, &loop->info->loop_terminator_list,
                       loop_terminator_link)
      progress |= check_count(nir, loop, end, UINT_MAX);
   return progress;
}

bool
trefoil_hide_miscounted_loops(nir_shader *nir, bool is_final)
{
   bool progress = false;
   nir_foreach_function_impl(impl, nir) {
      nir_metadata_require(impl, nir_metadata_loop_analysis, nir->options->force_indirect_unrolling,
                           (int)nir->options->force_indirect_unrolling_sampler);
      bool changed = false;
      nir_foreach_block(block, impl) {
         nir_cf_node *parent = block->cf_node.parent;
         if (parent->type == nir_cf_node_loop &&
             block == nir_loop_first_block(nir_cf_node_as_loop(parent)))
            changed |= check_loop(nir, nir_cf_node_as_loop(parent), is_final);
      }
      progress |= nir_progress(changed, impl, nir_metadata_control_flow);
   }
   return progress;
}
