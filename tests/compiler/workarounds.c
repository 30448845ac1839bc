/* The passes of src/compiler/nir/workarounds. */

#include "harness.h"

#include "nir_conversion_builder.h"

CASE(lower_double_rounding_is_right_for_large_values_and_zeros)
{
   store(nir_ffloor(b, nir_imm_double(b, 0x1p40 + 0.5)));
   store(nir_ftrunc(b, nir_imm_double(b, -0.5)));

   RUN(trefoil_lower_double_rounding);
   EQ(count_alu(nir_op_ffloor) + count_alu(nir_op_ftrunc), 0);
   EQ(result(0, 0), bits_of(0x1p40));
   EQ(result(1, 0), bits_of(-0.0));
}

/* if (x == 0) v = 100; else { if (x == 1) v = 101; else ...; v++; } */
static nir_def *
build_chain(nir_def *x, unsigned arm, unsigned arms)
{
   if (arm == arms)
      return nir_imm_int(b, 7);
   nir_push_if(b, nir_ieq_imm(b, x, arm));
   nir_def *own = nir_imm_int(b, 100 + arm);
   nir_push_else(b, NULL);
   nir_def *rest = nir_iadd_imm(b, build_chain(x, arm + 1, arms), 1);
   nir_pop_if(b, NULL);
   return nir_if_phi(b, own, rest);
}

CASE(flatten_ifs_takes_the_same_arm)
{
   const unsigned arms = 40;
   for (unsigned x = 0; x <= arms; x++) {
      start_kernel();
      store(build_chain(unknown(), 0, arms));
      CHECK(trefoil_nests_deeper_than(b->shader, arms - 1));

      RUN(trefoil_flatten_ifs, 10);
      CHECK(!trefoil_nests_deeper_than(b->shader, 10));
      set_unknown(x);
      EQ(result(0, 0), x < arms ? 100 + 2 * x : 7 + arms);
   }
}

CASE(guard_uniform_loads_adds_control_flow_round_only_those)
{
   nir_def *lane = nir_load_subgroup_invocation(b);
   nir_load_global(b, 1, 32, nir_imm_int64(b, 0));
   nir_push_loop(b);
   nir_break_if(b, nir_i2b(b, lane));
   nir_load_global(b, 1, 32, nir_u2u64(b, lane));
   nir_load_global(b, 1, 32, nir_imm_int64(b, 0));
   nir_pop_loop(b, NULL);

   RUN(trefoil_guard_uniform_loads);
   const nir_cf_node_type parents[] = {nir_cf_node_function, nir_cf_node_loop, nir_cf_node_if};
   for (unsigned i = 0; i < ARRAY_SIZE(parents); i++)
      EQ(find(nir_intrinsic_load_global, i)->instr.block->cf_node.parent->type, parents[i]);
   CHECK(!nir_cf_node_is_first(&find(nir_intrinsic_load_global, 2)->instr.block->cf_node));
}

CASE(fixup_narrowing_to_zero_rounds_small_values_down)
{
   for (int sign = -1; sign <= 1; sign += 2) {
      store(nir_convert_alu_types(b, 32, nir_imm_double(b, sign * (0.5 + 0x1p-40)),
                                  .src_type = nir_type_float64, .dest_type = nir_type_float32,
                                  .rounding_mode = nir_rounding_mode_rtz));
   }

   RUN(trefoil_fixup_narrowing_to_zero);
   nir_lower_convert_alu_types(b->shader, NULL);
   EQ(result(0, 0), fui(-0.5f));
   EQ(result(1, 0), fui(0.5f));
}

CASE(hide_double_zeros_leaves_the_index_constant)
{
   nir_def *zero = nir_imm_int64(b, 0);
   nir_def *sum = nir_fadd(b, nir_u2f64(b, unknown()), zero);
   nir_store_global(b, sum, zero);

   RUN(trefoil_hide_double_zeros);
   CHECK(!nir_src_is_const(nir_def_as_alu(sum)->src[1].src));
   CHECK(nir_src_is_const(find(nir_intrinsic_store_global, 0)->src[1]));
   set_unknown(3);
   set_system_value(nir_intrinsic_load_workgroup_id, 0, 0, 65535);
   EQ(result(0, 0), bits_of(3));
}

CASE(opt_dead_writes_takes_a_last_store_of_unknown_space)
{
   nir_deref_instr *pointer =
      nir_build_deref_cast(b, nir_u2u64(b, unknown()), nir_var_mem_generic, glsl_uint_type(), 4);
   nir_store_deref(b, pointer, nir_imm_int(b, 1), 1);
   nir_store_deref(b, pointer, nir_imm_int(b, 2), 1);
   CHECK(!trefoil_opt_dead_writes(b->shader));

   pointer->modes = nir_var_mem_global;
   RUN(trefoil_opt_dead_writes);
   EQ(count(nir_intrinsic_store_deref), 1);
}

CASE(fixup_saturated_nan_converts_zero_in_its_place)
{
   const double values[] = {NAN, -7.5};
   nir_def *converted[ARRAY_SIZE(values)];
   for (unsigned i = 0; i < ARRAY_SIZE(values); i++) {
      converted[i] =
         nir_convert_alu_types(b, 32, nir_imm_double(b, values[i]), .src_type = nir_type_float64,
                               .dest_type = nir_type_int32, .saturate = true);
      store(nir_mov(b, converted[i]));
   }

   RUN(trefoil_fixup_saturated_nan);
   for (unsigned i = 0; i < ARRAY_SIZE(values); i++)
      store(nir_def_as_intrinsic(converted[i])->src[0].ssa);
   EQ(result(2, 0), bits_of(0));
   EQ(result(3, 0), bits_of(-7.5));
}

CASE(scale_fdiv_lets_only_fast_math_fold_a_division_of_zero)
{
   options.lower_fdiv = true;
   for (unsigned bits = 16; bits <= 32; bits *= 2) {
      nir_def *zero = nir_imm_zero(b, 1, bits);
      b->fp_math_ctrl = nir_fp_preserve_sz_inf_nan;
      store(nir_f2f64(b, nir_fdiv(b, zero, nir_u2uN(b, unknown(), bits))));
      b->fp_math_ctrl = nir_fp_fast_math;
      store(nir_f2f64(b, nir_fdiv(b, zero, nir_u2uN(b, nir_ushr_imm(b, unknown(), 1), bits))));
   }

   RUN(trefoil_scale_fdiv);
   trefoil_optimize(b->shader);
   set_unknown(0);
   for (unsigned i = 0; i < 4; i += 2) {
      CHECK(isnan((nir_const_value){.u64 = result(i, 0)}.f64));
      EQ(result(i + 1, 0), bits_of(0));
   }
}

CASE(widen_libclc_tables_leaves_no_load_that_depends_on_byte_order)
{
   nir_variable *table = nir_variable_create(b->shader, nir_var_mem_constant,
                                             glsl_array_type(glsl_uint8_t_type(), 12, 0), "table");
   nir_constant *bytes = table->constant_initializer = rzalloc(b->shader, nir_constant);
   bytes->num_elements = 12;
   bytes->elements = ralloc_array(b->shader, nir_constant *, 12);
   for (unsigned i = 0; i < 12; i++) {
      bytes->elements[i] = rzalloc(b->shader, nir_constant);
      bytes->elements[i]->values[0].u8 = i;
   }
   b->impl->function->name = "__clc_pibits_tbl";
   nir_deref_instr *byte =
      nir_build_deref_array(b, nir_build_deref_var(b, table), nir_u2u64(b, unknown()));
   store(nir_load_deref(
      b, nir_build_deref_cast(b, &byte->def, nir_var_mem_constant, glsl_uvec_type(2), 0)));

   RUN(trefoil_widen_libclc_tables);
   EQ(count(nir_intrinsic_load_deref), 2);
   for (unsigned i = 0; i < 2; i++) {
      const nir_variable *read = nir_intrinsic_get_var(find(nir_intrinsic_load_deref, i), 0);
      CHECK(read && glsl_get_array_element(read->type) == glsl_uint_type());
   }
   set_unknown(3);
   EQ(result(0, 0), 0x06050403);
   EQ(result(0, 1), 0x0a090807);
}

CASE(broadcast_dwords_moves_both_halves)
{
   store(nir_read_first_invocation(b, nir_imm_int64(b, 0x1122334455667788)));

   RUN(trefoil_broadcast_dwords);
   for (nir_intrinsic_instr *intr; (intr = find(nir_intrinsic_read_first_invocation, 0));) {
      EQ(intr->def.bit_size, 32);
      nir_def_replace(&intr->def, intr->src[0].ssa);
   }
   EQ(result(0, 0), 0x1122334455667788);
}

static bool
convert_towards_zero(nir_builder *b, nir_alu_instr *alu, void *data)
{
   const nir_op_info *info = &nir_op_infos[alu->op];
   if (!info->is_conversion)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   nir_def_replace(&alu->def, nir_convert_with_rounding(b, x, info->input_types[0],
                                                        info->output_type, nir_rounding_mode_rtz,
                                                        false));
   return true;
}

CASE(round_before_converting_needs_no_rounding_mode)
{
   const struct {
      nir_op op;
      uint32_t input, expected;
   } rows[] = {
      {nir_op_u2f32, UINT32_MAX, fui(0x1p32f)},
      {nir_op_i2f32, -0x1000003, fui(-0x1000004)},
      {nir_op_i2f32, 0x1000001, fui(0x1000000)},
      {nir_op_i2f16, -2051, 0xe802},
      {nir_op_u2f16, 65520, 0x7c00},
      {nir_op_f2f16, fui(1 + 0x1.8p-11f), 0x3c01},
      {nir_op_f2f16, fui(65519.0f), 0x7bff},
      {nir_op_f2f16, fui(0x1.8p-24f), 0x0002},
      {nir_op_f2f16, fui(-0x1p-26f), 0x8000},
      {nir_op_f2f16, fui(-INFINITY), 0xfc00},
   };
   for (unsigned i = 0; i < ARRAY_SIZE(rows); i++) {
      start_kernel();
      store(nir_build_alu1(b, rows[i].op, unknown()));

      RUN(trefoil_round_before_converting);
      nir_shader_alu_pass(b->shader, convert_towards_zero, nir_metadata_none, NULL);
      set_unknown(rows[i].input);
      EQ(result(0, 0), rows[i].expected);
   }
}

CASE(hide_uniform_addresses_leaves_a_load_that_always_runs)
{
   nir_def *address = nir_u2u64(b, unknown());
   nir_load_global(b, 1, 32, address);
   nir_push_if(b, nir_i2b(b, unknown()));
   nir_load_global(b, 1, 32, address);
   nir_pop_if(b, NULL);

   RUN(trefoil_hide_uniform_addresses);
   nir_divergence_analysis(b->shader);
   CHECK(!find(nir_intrinsic_load_global, 0)->src[0].ssa->divergent);
   CHECK(find(nir_intrinsic_load_global, 1)->src[0].ssa->divergent);
}

CASE(reverse_unaligned_values_leaves_the_aligned)
{
   nir_store_shared(b, nir_imm_int(b, 0x11223344), unknown(), .align_mul = 2);
   nir_store_shared(b, nir_imm_int(b, 0x11223344), unknown(), .align_mul = 4);

   RUN(trefoil_reverse_unaligned_values);
   optimize();
   EQ(nir_src_as_uint(find(nir_intrinsic_store_shared, 0)->src[0]), 0x44332211);
   EQ(nir_intrinsic_align(find(nir_intrinsic_store_shared, 0)), 1);
   EQ(nir_src_as_uint(find(nir_intrinsic_store_shared, 1)->src[0]), 0x11223344);
}

CASE(reserve_accessed_memory_leaves_the_other_kind_empty)
{
   store(nir_load_scratch(b, 1, 32, unknown(), .align_mul = 4));

   trefoil_reserve_accessed_memory(b->shader);
   EQ(b->shader->scratch_size, 8);
   EQ(b->shader->info.shared_size, 0);
}

CASE(unify_shared_widths_leaves_a_kernel_of_one_width)
{
   nir_load_shared(b, 1, 8, unknown());
   CHECK(!trefoil_unify_shared_widths(b->shader));

   nir_store_shared(b, unknown(), nir_imm_int(b, 0));
   RUN(trefoil_unify_shared_widths);
   EQ(find(nir_intrinsic_load_shared, 0)->def.bit_size, 32);
}

CASE(compute_shared_addresses_keeps_the_address_but_not_as_a_constant)
{
   nir_def *twenty = nir_imm_int(b, 20);
   nir_intrinsic_instr *shared = nir_store_shared(b, twenty, twenty);

   RUN(trefoil_compute_shared_addresses);
   trefoil_optimize(b->shader);
   CHECK(!nir_src_is_const(shared->src[1]));
   set_system_value(nir_intrinsic_load_workgroup_id, 0, 0, 65535);
   optimize();
   EQ(nir_src_as_uint(shared->src[1]), 20);
}

CASE(lower_array_stores_writes_only_the_element_at_the_index)
{
   const unsigned length = 5;
   nir_variable *array =
      nir_local_variable_create(b->impl, glsl_array_type(glsl_uint_type(), length, 0), "array");
   for (unsigned i = 0; i < length; i++)
      nir_store_array_var_imm(b, array, i, nir_imm_int(b, i), 1);
   nir_store_array_var(b, array, nir_u2u64(b, unknown()), nir_imm_int(b, 99), 1);
   for (unsigned i = 0; i < length; i++)
      store(nir_load_array_var_imm(b, array, i));

   RUN(trefoil_lower_array_stores);
   set_unknown(3);
   for (unsigned i = 0; i < length; i++)
      EQ(result(i, 0), i == 3 ? 99 : i);
}

CASE(lower_rare_opcodes_gives_what_opencl_does)
{
   nir_def *x = nir_imm_int64(b, 0x8765432112345678);
   store(nir_ibitfield_extract(b, x, nir_imm_int(b, 24), nir_imm_int(b, 40)));
   store(nir_ubitfield_extract(b, x, nir_imm_int(b, 36), nir_imm_int(b, 0)));
   store(nir_bitfield_insert(b, x, nir_imm_int64(b, -1), nir_imm_int(b, 28), nir_imm_int(b, 12)));
   store(nir_fsign(b, nir_imm_double(b, -0.0)));
   store(nir_fsign(b, nir_imm_double(b, NAN)));
   store(nir_imod(b, nir_imm_int(b, -7), nir_imm_int(b, 3)));

   const struct trefoil_target target = {
      .quirks = {.mishandles_fsign = true, .mishandles_imod = true, .lacks_64_bit_hadd = true},
   };
   RUN(trefoil_lower_rare_opcodes, &target);
   const uint64_t expected[] = {0xffffff8765432112, 0, 0x876543fff2345678, bits_of(-0.0), 0, 2};
   for (unsigned i = 0; i < ARRAY_SIZE(expected); i++)
      EQ(result(i, 0), expected[i]);
}

CASE(hide_special_floats_leaves_sums_to_a_new_gallivm)
{
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *x = nir_u2f32(b, unknown());
   nir_def *sum = nir_fadd(b, x, nir_imm_float(b, 0));
   nir_def *quotient = nir_fdiv(b, x, nir_imm_float(b, -0.0));
   store(quotient);

   const struct trefoil_quirks quirks = {.folds_special_floats = true};
   RUN(trefoil_hide_special_floats, &quirks);
   CHECK(nir_src_is_const(nir_def_as_alu(sum)->src[1].src));
   CHECK(!nir_src_is_const(nir_def_as_alu(quotient)->src[1].src));
   set_unknown(1);
   set_system_value(nir_intrinsic_load_workgroup_id, 0, 0, 9);
   EQ(result(0, 0), fui(-INFINITY));
}

/* loop { if (x == 0) break; else y = x * 3; store(y); break; } */
CASE(move_out_dominating_branches_leaves_values_where_they_are_used)
{
   nir_def *x = unknown();
   nir_push_loop(b);
   nir_push_if(b, nir_ieq_imm(b, x, 0));
   nir_jump(b, nir_jump_break);
   nir_push_else(b, NULL);
   nir_def *y = nir_imul_imm(b, x, 3);
   nir_pop_if(b, NULL);
   store(y);
   nir_jump(b, nir_jump_break);
   nir_pop_loop(b, NULL);

   RUN(trefoil_move_out_dominating_branches);
   CHECK(nir_def_block(y) == find(nir_intrinsic_store_global, 0)->instr.block);
   CHECK(!trefoil_move_out_dominating_branches(b->shader));
   set_unknown(5);
   EQ(result(0, 0), 15);
}

CASE(fence_volatile_access_spares_the_shared_memory_of_one_thread)
{
   for (unsigned is_serial = 0; is_serial < 2; is_serial++) {
      start_kernel();
      nir_load_shared(b, 1, 32, unknown());
      store(nir_load_shared(b, 1, 32, unknown(), .access = ACCESS_VOLATILE));

      RUN(trefoil_fence_volatile_access, is_serial);
      EQ(count(nir_intrinsic_barrier), is_serial ? 1 : 2);
      CHECK(nir_intrinsic_access(find(nir_intrinsic_store_global, 0)) & ACCESS_COHERENT);
   }
}

CASE(share_atomics_leaves_one_for_each_kind_or_each_run)
{
   for (unsigned has_functions = 0; has_functions < 2; has_functions++) {
      options.driver_functions = has_functions;
      start_kernel();
      for (unsigned i = 0; i < 100; i++)
         nir_shared_atomic(b, 32, unknown(), nir_imm_int(b, i), .atomic_op = nir_atomic_op_iadd);

      RUN(trefoil_share_atomics);
      EQ(count(nir_intrinsic_shared_atomic), has_functions ? 0 : 2);
      EQ(exec_list_length(&b->shader->functions), 1 + has_functions);
   }
}

CASE(gather_constant_terms_shortens_a_long_chain)
{
   nir_def *value = unknown();
   uint32_t expected = 5;
   for (unsigned i = 1; i <= 100; i++) {
      value = nir_iadd_imm(b, nir_imul_imm(b, value, 9), i);
      expected = expected * 9 + i;
   }
   store(value);

   RUN(trefoil_gather_constant_terms);
   CHECK(count_alu(nir_op_imul) <= 8);
   set_unknown(5);
   EQ(result(0, 0), expected);
}

CASE(opt_if_peels_a_loop_that_stores_through_the_source_of_a_phi)
{
   nir_variable *var = nir_local_variable_create(b->impl, glsl_uint_type(), "var");
   nir_variable *is_first = nir_local_variable_create(b->impl, glsl_bool_type(), "is_first");
   const glsl_type *pointer = glsl_uintN_t_type(nir_get_ptr_bitsize(b->shader));
   nir_variable *previous = nir_local_variable_create(b->impl, pointer, "previous");

   nir_store_var(b, is_first, nir_imm_true(b), 0x1);
   nir_store_var(b, previous, nir_imm_intN_t(b, 0, glsl_get_bit_size(pointer)), 0x1);
   nir_push_loop(b);
   nir_deref_instr *current = nir_build_deref_var(b, var);
   nir_store_deref(b, current, unknown(), 0x1);
   nir_push_if(b, nir_load_var(b, is_first));
   store(unknown());
   nir_push_else(b, NULL);
   store(nir_load_var(b, previous));
   nir_pop_if(b, NULL);
   nir_break_if(b, nir_i2b(b, nir_load_var(b, var)));
   nir_store_var(b, is_first, nir_imm_false(b), 0x1);
   nir_store_var(b, previous, &current->def, 0x1);
   nir_pop_loop(b, NULL);
   nir_lower_vars_to_ssa(b->shader);
   nir_opt_copy_prop(b->shader);

   RUN(trefoil_opt_if);
   EQ(count(nir_intrinsic_store_deref), 2);
   CHECK(nir_src_as_deref(find(nir_intrinsic_store_deref, 0)->src[0]));
   CHECK(nir_src_as_deref(find(nir_intrinsic_store_deref, 1)->src[0]));
}

CASE(unroll_loops_keeps_a_pointer_that_a_later_phi_takes)
{
   options.max_unroll_iterations = 32;
   nir_variable *var = nir_local_variable_create(b->impl, glsl_uint_type(), "var");
   nir_variable *counter = nir_local_variable_create(b->impl, glsl_uint_type(), "counter");
   nir_def *null = nir_imm_int64(b, 0);

   nir_push_if(b, nir_i2b(b, unknown()));
   nir_store_var(b, counter, nir_imm_int(b, 0), 0x1);
   nir_push_loop(b);
   nir_deref_instr *pointer = nir_build_deref_var(b, var);
   nir_store_var(b, counter, nir_iadd_imm(b, nir_load_var(b, counter), 1), 0x1);
   nir_break_if(b, nir_uge_imm(b, nir_load_var(b, counter), 2));
   nir_pop_loop(b, NULL);
   nir_pop_if(b, NULL);
   store(nir_if_phi(b, &pointer->def, null));
   nir_lower_vars_to_ssa(b->shader);
   nir_opt_copy_prop(b->shader);

   RUN(trefoil_unroll_loops);
   EQ(count_loops(), 0);
   set_unknown(1);
   optimize();
   CHECK(nir_src_as_deref(find(nir_intrinsic_store_global, 0)->src[0]));
}

CASE(flush_denormals_keeps_values_and_the_sign_of_zero)
{
   trefoil_claim_ffma32(&options);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   store(nir_fmul(b, nir_imm_float(b, -3), nir_imm_float(b, 0)));
   store(nir_fadd(b, nir_imm_float(b, -0.0), nir_imm_float(b, -0.0)));
   store(nir_fsub(b, nir_imm_float(b, 5), nir_imm_float(b, 3)));

   RUN(trefoil_flush_denormals);
   EQ(count_alu(nir_op_ffma), 3);
   nir_intrinsic_instr *grid = find(nir_intrinsic_load_num_workgroups, 0);
   b->cursor = nir_before_instr(&grid->instr);
   nir_def_replace(&grid->def, nir_imm_ivec3(b, INT32_MAX, 1, 1));
   EQ(result(0, 0), 0x80000000);
   EQ(result(1, 0), 0x80000000);
   EQ(result(2, 0), 0x40000000);
}

CASE(hide_powers_of_two_leaves_other_factors_and_loose_products)
{
   nir_def *x = nir_u2f32(b, unknown());
   store(nir_fmul_imm(b, x, 4));
   b->fp_math_ctrl = nir_fp_no_fast_math;
   store(nir_fmul_imm(b, x, 3));
   store(nir_fmul_imm(b, x, 0.5));
   store(nir_fmul_imm(b, x, -2));

   RUN(trefoil_hide_powers_of_two);
   EQ(count_alu(nir_op_ixor), 1);
   set_unknown(5);
   set_system_value(nir_intrinsic_load_workgroup_id, 0, 0, 65535);
   EQ(result(3, 0), fui(-10));
}

CASE(gather_subgroups_needs_a_divergent_loop)
{
   nir_def *is_first = nir_ieq_imm(b, nir_load_subgroup_invocation(b), 0);
   store(nir_ballot(b, 4, 32, is_first));
   CHECK(!trefoil_gather_subgroups(b->shader));

   nir_push_loop(b);
   nir_break_if(b, is_first);
   nir_pop_loop(b, NULL);
   store(nir_ballot(b, 4, 32, is_first));
   RUN(trefoil_gather_subgroups);
   CHECK(find(nir_intrinsic_barrier, 1)->instr.block == nir_impl_last_block(b->impl));
}

CASE(hide_from_inexact_rules_keeps_longs_right_for_intel)
{
   options.lower_int64_options = nir_lower_shift64;
   nir_def *minus_one = unknown();
   nir_def *least = nir_pack_64_2x32_split(b, nir_inot(b, minus_one), nir_ishl_imm(b, minus_one, 31));
   store(nir_ishl(b, nir_u2u64(b, minus_one), minus_one));
   store(nir_idiv(b, nir_ineg(b, least), nir_ineg(b, nir_i2i64(b, nir_iadd_imm(b, minus_one, 3)))));

   RUN(trefoil_hide_from_inexact_rules);
   nir_opt_algebraic_before_lower_int64(b->shader);
   set_unknown(-1);
   set_system_value(nir_intrinsic_load_workgroup_id, 0, 0, 0);
   EQ(result(0, 0), BITFIELD64_BIT(63));
   EQ(result(1, 0), BITFIELD64_BIT(62));
}
