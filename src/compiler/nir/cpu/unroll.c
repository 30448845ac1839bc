/* NIR unrolls a loop only if it knows the count. For the others, where an iteration costs the
 * driver more than a short body does, this puts a faster loop in front:
 *
 *    if (i + 3 * step < limit)
 *       do { four bodies } while (i + 3 * step < limit);
 *    for (; i < limit; i += step) body
 */

#include "passes.h"

#define COPIES     4
#define MAX_WEIGHT 48
#define NEVER      (MAX_WEIGHT + 1)

/* A header, an `if` that only breaks, and one more block. */
struct counted_loop {
   nir_block *preheader;
   nir_block *header;
   nir_block *body;
   nir_op is_done;
   nir_phi_instr *counter;
   nir_def *limit;
   uint64_t step;
};

static nir_def *
source_from(nir_phi_instr *phi, nir_block *block)
{
   return nir_phi_get_src_from_block(phi, block)->src.ssa;
}

static bool
only_breaks(nir_if *nif)
{
   nir_block *then = nir_if_first_then_block(nif);
   return nir_block_ends_in_break(then) && exec_list_is_singular(&then->instr_list) &&
          nir_cf_list_is_empty_block(&nif->else_list);
}

/* Roughly how much code an instruction makes. Each component of a load or store may become a gather
 * or scatter.
 */
static unsigned
weight(nir_instr *instr)
{
   switch (instr->type) {
   case nir_instr_type_load_const:
   case nir_instr_type_undef:
      return 0;
   case nir_instr_type_alu:
      return 1;
   case nir_instr_type_phi:
      return nir_cf_node_is_first(&instr->block->cf_node) ? 0 : NEVER;
   case nir_instr_type_intrinsic: {
      const nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
      /* Lanes leave the faster loop at different times, so those in one iteration no longer meet.
       */
      if (intr->intrinsic == nir_intrinsic_barrier ||
          nir_intrinsic_has_semantic(intr, NIR_INTRINSIC_SUBGROUP))
         return NEVER;
      return 4 * MAX2(intr->num_components, 1);
   }
   default:
      return NEVER;
   }
}

static bool
is_short(const struct counted_loop *loop)
{
   unsigned sum = 0;
   nir_foreach_instr(instr, loop->header)
      sum += weight(instr);
   nir_foreach_instr(instr, loop->body)
      sum += weight(instr);
   return sum <= MAX_WEIGHT;
}

static bool
find_counter(nir_def *condition, struct counted_loop *loop)
{
   const nir_scalar done = nir_get_scalar(condition, 0);
   if (!nir_scalar_is_alu(done) ||
       (nir_scalar_alu_op(done) != nir_op_ige && nir_scalar_alu_op(done) != nir_op_uge))
      return false;

   nir_def *counter = nir_scalar_chase_alu_src(done, 0).def;
   nir_def *limit = nir_scalar_chase_alu_src(done, 1).def;
   if (!nir_def_is_phi(counter) || nir_def_block(counter) != loop->header ||
       counter->bit_size < 32 || counter->num_components > 1 || limit->num_components > 1 ||
       (nir_def_block(limit) == loop->header && !nir_def_is_const(limit)))
      return false;

   /* Lanes with counts of their own would idle in both loops. */
   if (limit->divergent)
      return false;

   loop->is_done = nir_scalar_alu_op(done);
   loop->counter = nir_def_as_phi(counter);
   loop->limit = limit;

   const nir_scalar next = nir_get_scalar(source_from(loop->counter, loop->body), 0);
   if (!nir_scalar_is_alu(next) || nir_scalar_alu_op(next) != nir_op_iadd)
      return false;
   for (unsigned i = 0; i < 2; i++) {
      const nir_scalar step = nir_scalar_chase_alu_src(next, i);
      if (nir_scalar_is_const(step) && nir_scalar_chase_alu_src(next, !i).def == counter)
         loop->step = nir_scalar_as_uint(step);
   }
   return loop->step > 0 && loop->step <= INT32_MAX / COPIES;
}

static bool
match(nir_loop *loop, struct counted_loop *out)
{
   *out = (struct counted_loop){
      .preheader = nir_cf_node_as_block(nir_cf_node_prev(&loop->cf_node)),
      .header = nir_loop_first_block(loop),
      .body = nir_loop_last_block(loop),
   };
   nir_if *test = nir_block_get_following_if(out->header);
   return loop->control != nir_loop_control_dont_unroll && test &&
          nir_cf_node_next(&test->cf_node) == &out->body->cf_node && only_breaks(test) &&
          is_short(out) && find_counter(test->condition.ssa, out);
}

/* Whether COPIES iterations are left, in a way that cannot overflow. */
static nir_def *
has_iterations(nir_builder *b, const struct counted_loop *loop, nir_def *counter)
{
   nir_def *done = nir_build_alu2(b, loop->is_done, counter, loop->limit);
   return nir_iand(b, nir_inot(b, done),
                   nir_ugt_imm(b, nir_isub(b, loop->limit, counter), (COPIES - 1) * loop->step));
}

static nir_def *
copy_of(struct hash_table *copies, nir_def *def)
{
   struct hash_entry *entry = _mesa_hash_table_search(copies, def);
   return entry ? entry->data : def;
}

/* `values` has one for each of the header's phis, before the iteration and then after it. */
static void
build_iteration(nir_builder *b, const struct counted_loop *loop, nir_def **values)
{
   struct hash_table *copies = _mesa_pointer_hash_table_create(NULL);
   nir_def **value = values;
   nir_foreach_phi(phi, loop->header)
      _mesa_hash_table_insert(copies, &phi->def, *value++);

   for (unsigned i = 0; i < 2; i++) {
      nir_foreach_instr(instr, i ? loop->body : loop->header) {
         if (instr->type != nir_instr_type_phi)
            nir_builder_instr_insert(b, nir_instr_clone_deep(b->shader, instr, copies));
      }
   }

   nir_foreach_phi(phi, loop->header)
      *values++ = copy_of(copies, source_from(phi, loop->body));
   _mesa_hash_table_destroy(copies, NULL);
}

/* The header's phis pass through variables, which are in the same order. */
static void
unroll(nir_builder *b, struct counted_loop *loop)
{
   const unsigned most = exec_list_length(&loop->header->instr_list);
   nir_variable **variables = ralloc_array(NULL, nir_variable *, most);
   nir_def **values = ralloc_array(variables, nir_def *, most);
   unsigned count = 0;
   unsigned counter = 0;

   b->cursor = nir_after_block(loop->preheader);
   nir_foreach_phi(phi, loop->header) {
      const glsl_type *type =
         phi->def.bit_size == 1 ? glsl_bool_type() : glsl_uintN_t_type(phi->def.bit_size);
      variables[count] =
         nir_local_variable_create(b->impl, glsl_replace_vector_type(type, phi->def.num_components),
                                   NULL);
      nir_store_var(b, variables[count], source_from(phi, loop->preheader), ~0);
      if (phi == loop->counter)
         counter = count;
      count++;
   }
   if (nir_def_is_const(loop->limit))
      loop->limit =
         nir_build_imm(b, 1, loop->limit->bit_size, nir_def_as_load_const(loop->limit)->value);

   nir_push_if(b, has_iterations(b, loop, nir_load_var(b, variables[counter])));
   nir_push_loop(b);
   for (unsigned i = 0; i < count; i++)
      values[i] = nir_load_var(b, variables[i]);
   for (unsigned copy = 0; copy < COPIES; copy++)
      build_iteration(b, loop, values);
   for (unsigned i = 0; i < count; i++)
      nir_store_var(b, variables[i], values[i], ~0);
   nir_break_if(b, nir_inot(b, has_iterations(b, loop, values[counter])));
   nir_pop_loop(b, NULL);
   nir_pop_if(b, NULL);

   nir_block *preheader = nir_cursor_current_block(b->cursor);
   nir_variable **variable = variables;
   nir_foreach_phi(phi, loop->header)
      nir_src_rewrite(&nir_phi_get_src_from_block(phi, preheader)->src,
                      nir_load_var(b, *variable++));
   ralloc_free(variables);
}

static bool
unroll_in_function(nir_function_impl *impl)
{
   nir_builder b = nir_builder_create(impl);
   bool progress = false;

   /* The new loop goes behind the walk, and only ever splits the block before a header. */
   nir_foreach_block(block, impl) {
      nir_cf_node *parent = block->cf_node.parent;
      struct counted_loop loop;
      if (parent->type == nir_cf_node_loop && nir_cf_node_is_first(&block->cf_node) &&
          match(nir_cf_node_as_loop(parent), &loop)) {
         unroll(&b, &loop);
         progress = true;
      }
   }
   return nir_progress(progress, impl, nir_metadata_none);
}

bool
trefoil_unroll_counted_loops(nir_shader *nir)
{
   bool progress = false;
   nir_divergence_analysis(nir);
   nir_foreach_function_impl(impl, nir)
      progress |= unroll_in_function(impl);
   return progress;
}
