/* The passes of src/compiler/nir/cpu. */

#include "harness.h"
#include "nir_constant_expressions.h"

#define LANES 8

static void
fix_workgroup_size(unsigned x, unsigned y, unsigned z)
{
   b->shader->info.workgroup_size_variable = false;
   b->shader->info.workgroup_size[0] = x;
   b->shader->info.workgroup_size[1] = y;
   b->shader->info.workgroup_size[2] = z;
}

CASE(widen_global_access_needs_alignment)
{
   store(nir_load_global(b, 8, 8, nir_imm_int64(b, 0), .align_mul = 8));
   store(nir_load_global(b, 4, 8, nir_imm_int64(b, 1), .align_mul = 1));

   RUN(trefoil_widen_global_access);
   EQ(find(nir_intrinsic_load_global, 0)->def.bit_size, 32);
   EQ(find(nir_intrinsic_load_global, 0)->def.num_components, 2);
   EQ(find(nir_intrinsic_load_global, 1)->def.bit_size, 8);
}

CASE(merge_neighbours_stops_at_a_gap_and_at_a_store)
{
   nir_def *base = nir_u2u64(b, unknown());
   nir_def *sum = nir_imm_int(b, 0);
   const unsigned offsets[] = {0, 4, 8, 16, 20};
   for (unsigned i = 0; i < ARRAY_SIZE(offsets); i++) {
      if (offsets[i] == 20)
         nir_store_global(b, sum, nir_imm_int64(b, 0), .align_mul = 4);
      nir_def *address = nir_iadd_imm(b, base, offsets[i]);
      sum = nir_iadd(b, sum, nir_load_global(b, 1, 32, address, .align_mul = 4));
   }
   store(sum);

   RUN(trefoil_merge_neighbours);
   EQ(find(nir_intrinsic_load_global, 0)->def.num_components, 3);
   EQ(find(nir_intrinsic_load_global, 1)->def.num_components, 1);
   EQ(find(nir_intrinsic_load_global, 2)->def.num_components, 1);
}

CASE(lower_serial_ids_counts_along_x_first)
{
   /* Rows that are whole subgroups, and rows that are not. */
   for (unsigned width = 13; width <= 16; width += 3) {
      for (unsigned index = 0; index < width * 3 * 2; index++) {
         start_kernel();
         fix_workgroup_size(width, 3, 2);
         store(nir_load_local_invocation_id(b));

         RUN(trefoil_lower_serial_ids, LANES, false);
         set_system_value(nir_intrinsic_load_subgroup_id, index / LANES, 0, 0);
         set_system_value(nir_intrinsic_load_subgroup_invocation, index % LANES, 0, 0);
         EQ(result(0, 0), index % width);
         EQ(result(0, 1), index / width % 3);
         EQ(result(0, 2), index / width / 3);
      }
   }
}

CASE(relax_serial_barriers_keeps_what_others_can_see)
{
   for (unsigned subgroups = 1; subgroups <= 2; subgroups++) {
      start_kernel();
      fix_workgroup_size(subgroups * LANES, 1, 1);
      nir_scoped_memory_barrier(b, SCOPE_DEVICE, NIR_MEMORY_ACQ_REL, nir_var_mem_global);
      nir_barrier(b, .execution_scope = SCOPE_WORKGROUP, .memory_scope = SCOPE_WORKGROUP,
                  .memory_semantics = NIR_MEMORY_ACQ_REL, .memory_modes = nir_var_mem_shared);

      b->shader->info.min_subgroup_size = LANES;
      RUN(trefoil_relax_serial_barriers);
      EQ(nir_intrinsic_memory_scope(find(nir_intrinsic_barrier, 0)), SCOPE_DEVICE);
      EQ(count(nir_intrinsic_barrier), subgroups);
   }
}

/* for (i = 0; i < unknown(); i += 2) sum = 3 * sum + term(i); */
static nir_loop *
build_counted_loop(nir_def *(*term)(nir_builder *, nir_def *))
{
   nir_variable *counter = nir_local_variable_create(b->impl, glsl_uint_type(), "i");
   nir_variable *sum = nir_local_variable_create(b->impl, glsl_uint_type(), "sum");
   nir_def *limit = unknown();
   nir_store_var(b, counter, nir_imm_int(b, 0), 1);
   nir_store_var(b, sum, nir_imm_int(b, 0), 1);

   nir_loop *loop = nir_push_loop(b);
   nir_def *i = nir_load_var(b, counter);
   nir_break_if(b, nir_uge(b, i, limit));
   nir_store_var(b, sum, nir_iadd(b, nir_imul_imm(b, nir_load_var(b, sum), 3), term(b, i)), 1);
   nir_store_var(b, counter, nir_iadd_imm(b, i, 2), 1);
   nir_pop_loop(b, NULL);

   store(nir_load_var(b, sum));
   optimize();
   return loop;
}

static nir_const_value
evaluate(nir_alu_instr *alu, nir_const_value *values)
{
   nir_const_value *sources[NIR_ALU_MAX_INPUTS];
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++)
      sources[i] = &values[alu->src[i].src.ssa->index];

   nir_const_value value = {0};
   nir_eval_const_opcode(alu->op, &value, NULL, 1, nir_src_bit_size(alu->src[0].src), sources, 0);
   return value;
}

/* Runs a kernel of scalar arithmetic as far as its first store, since folding stops at a loop. */
static uint32_t
interpret(void)
{
   optimize();
   nir_index_ssa_defs(b->impl);
   nir_const_value *values = rzalloc_array(b->shader, nir_const_value, b->impl->ssa_alloc);

   nir_block *previous = NULL;
   nir_block *block = nir_start_block(b->impl);
   while (true) {
      const nir_const_value *before =
         ralloc_memdup(values, values, b->impl->ssa_alloc * sizeof(*values));
      nir_foreach_instr(instr, block) {
         nir_def *def = nir_instr_def(instr);
         if (instr->type == nir_instr_type_load_const)
            values[def->index] = nir_instr_as_load_const(instr)->value[0];
         else if (instr->type == nir_instr_type_phi)
            values[def->index] =
               before[nir_phi_get_src_from_block(nir_def_as_phi(def), previous)->src.ssa->index];
         else if (instr->type == nir_instr_type_alu)
            values[def->index] = evaluate(nir_instr_as_alu(instr), values);
         else if (instr->type == nir_instr_type_intrinsic)
            return values[nir_instr_as_intrinsic(instr)->src[0].ssa->index].u32;
      }

      nir_if *branch = nir_block_get_following_if(block);
      previous = block;
      block = block->successors[branch && !values[branch->condition.ssa->index].b];
   }
}

CASE(unroll_counted_loops_runs_each_iteration_once)
{
   for (uint32_t limit = 0; limit < 24; limit++) {
      start_kernel();
      build_counted_loop(nir_inot);

      RUN(trefoil_unroll_counted_loops);
      EQ(count_loops(), 2);

      uint32_t sum = 0;
      for (uint32_t i = 0; i < limit; i += 2)
         sum = 3 * sum + ~i;
      set_unknown(limit);
      EQ(interpret(), sum);
   }
}

static nir_def *
sum_over_subgroup(nir_builder *b, nir_def *value)
{
   return nir_reduce(b, value, .reduction_op = nir_op_iadd);
}

CASE(unroll_counted_loops_leaves_subgroup_operations_in_step)
{
   build_counted_loop(sum_over_subgroup);
   CHECK(!trefoil_unroll_counted_loops(b->shader));
}

CASE(unroll_counted_loops_leaves_a_limit_that_differs_by_lane)
{
   build_counted_loop(nir_inot);
   nir_intrinsic_instr *limit = find(nir_intrinsic_load_work_dim, 0);
   b->cursor = nir_before_instr(&limit->instr);
   nir_def_replace(&limit->def, nir_load_subgroup_invocation(b));
   CHECK(!trefoil_unroll_counted_loops(b->shader));
}
