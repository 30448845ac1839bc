/* The passes of src/compiler/nir/lower. */

#include <float.h>
#include <math.h>

#include "harness.h"
#include "nir_deref.h"

#define ARG_INPUT(arg, which) (TREFOIL_FIRST_ARG_INPUT + (arg) * TREFOIL_INPUTS_PER_ARG + (which))

static nir_variable *
create_arg(unsigned index, nir_variable_mode mode, const glsl_type *type)
{
   nir_variable *var = nir_variable_create(b->shader, mode, type, NULL);
   var->data.location = index;
   return var;
}

static nir_variable *
create_system_value(gl_system_value which, const char *name)
{
   const glsl_type *type = glsl_vector_type(GLSL_TYPE_UINT64, 3);
   nir_variable *var = nir_variable_create(b->shader, nir_var_system_value, type, name);
   var->data.location = which;
   return var;
}

/* Makes each load of `op` read from `bytes`. If `op` has a base, only loads with this one do. */
static void
set_bytes(nir_intrinsic_op op, unsigned base, const void *bytes)
{
   unsigned index = 0;
   for (nir_intrinsic_instr *load; (load = find(op, index));) {
      if (nir_intrinsic_has_base(load) && nir_intrinsic_base(load) != base) {
         index++;
         continue;
      }
      nir_const_value value = {0};
      const unsigned offset = nir_src_as_uint(*nir_get_io_offset_src(load));
      memcpy(&value, (const char *)bytes + offset, load->def.bit_size / 8);
      b->cursor = nir_before_instr(&load->instr);
      nir_def_replace(&load->def, nir_build_imm(b, 1, load->def.bit_size, &value));
   }
}

#define SET_INPUT(input, type, ...)                                                                \
   set_bytes(nir_intrinsic_load_kernel_input, input, (const type[]){__VA_ARGS__})

CASE(lower_args_reads_a_member_at_its_offset)
{
   const glsl_struct_field fields[] = {
      {.type = glsl_uint8_t_type(), .name = "first"},
      {.type = glsl_array_type(glsl_uint_type(), 2, 0), .name = "pair"},
   };
   nir_variable *arg = create_arg(1, nir_var_uniform, glsl_struct_type(fields, 2, "s", false));
   nir_deref_instr *pair = nir_build_deref_struct(b, nir_build_deref_var(b, arg), 1);
   store(nir_load_deref(b, nir_build_deref_array_imm(b, pair, 1)));

   RUN(trefoil_lower_args,
       &(struct trefoil_lower_options){.num_args = 2, .local_align = (uint32_t[2]){0}});
   SET_INPUT(ARG_INPUT(1, TREFOIL_ARG_VALUE), uint32_t, 10, 20, 30);
   EQ(result(0, 0), 30);
}

CASE(lower_program_globals_adds_the_offset_in_the_name)
{
   nir_variable *var = nir_variable_create(b->shader, nir_var_mem_global, glsl_uint_type(),
                                           TREFOIL_NAME_GLOBAL_AT "48");
   store(&nir_build_deref_var(b, var)->def);

   RUN(trefoil_lower_program_globals);
   nir_lower_explicit_io(b->shader, nir_var_mem_global, nir_address_format_64bit_global);
   SET_INPUT(TREFOIL_INPUT_PROGRAM_GLOBALS, uint64_t, 1000);
   EQ(result(0, 0), 1048);
}

CASE(lower_hidden_inputs_tells_them_apart)
{
   const glsl_type *type = glsl_image_type(GLSL_SAMPLER_DIM_2D, false, GLSL_TYPE_VOID);
   nir_def *image = &nir_build_deref_var(b, create_arg(2, nir_var_image, type))->def;
   store(nir_load_constant_base_ptr(b, 1, 64));
   store(nir_load_printf_buffer_address(b, 64));
   store(nir_image_deref_format(b, 32, image, .image_dim = GLSL_SAMPLER_DIM_2D));
   store(nir_image_deref_order(b, 32, image, .image_dim = GLSL_SAMPLER_DIM_2D));

   RUN(trefoil_lower_hidden_inputs);
   SET_INPUT(TREFOIL_INPUT_CONSTANT_DATA, uint64_t, 0);
   SET_INPUT(TREFOIL_INPUT_PRINTF_BUFFER, uint64_t, 1);
   SET_INPUT(ARG_INPUT(2, TREFOIL_ARG_IMAGE_FORMAT), uint32_t, 2);
   SET_INPUT(ARG_INPUT(2, TREFOIL_ARG_IMAGE_ORDER), uint32_t, 3);
   for (unsigned i = 0; i < 4; i++)
      EQ(result(i, 0), i);
}

CASE(gather_inputs_follows_a_pointer_to_its_store)
{
   nir_def *source = nir_iadd_imm(b, trefoil_load_input(b, 0, 0, 1, 64), 4);
   nir_def *destination = nir_iadd_imm(b, trefoil_load_input(b, 2, 0, 1, 64), 4);
   nir_store_global(b, nir_load_global(b, 1, 32, source), destination);

   struct trefoil_input inputs[3] = {0};
   trefoil_gather_inputs(b->shader, inputs);
   CHECK(inputs[0].read && !inputs[0].written);
   CHECK(!inputs[1].read);
   CHECK(inputs[2].read && inputs[2].written);
}

CASE(lower_inputs_to_blob_swaps_an_unaligned_value)
{
   store(trefoil_load_input(b, 0, 1, 1, 32));
   const struct trefoil_blob_layout blob = {
      .inputs = &(struct trefoil_input){.offset = 5},
      .size = 16,
      .narrowest_load = 4,
      .swap_bytes = true,
   };

   RUN(trefoil_lower_inputs_to_blob, &blob, false);
   EQ(count(nir_intrinsic_load_ubo), 2);
   EQ(b->shader->info.num_ubos, 1);
   set_bytes(nir_intrinsic_load_ubo, 0, (uint8_t[16]){0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11});
   EQ(result(0, 0), UTIL_ARCH_LITTLE_ENDIAN ? 0x06070809 : 0x09080706);
}

CASE(lower_work_items_adds_both_offsets_to_the_global_id)
{
   store(nir_load_var(b, create_system_value(SYSTEM_VALUE_GLOBAL_INVOCATION_ID, NULL)));

   RUN(trefoil_lower_work_items, &(struct trefoil_lower_options){0});
   set_system_value(nir_intrinsic_load_workgroup_size, 8, 4, 2);
   set_system_value(nir_intrinsic_load_workgroup_id, 1, 2, 3);
   set_system_value(nir_intrinsic_load_local_invocation_id, 5, 3, 1);
   SET_INPUT(TREFOIL_INPUT_GROUP_OFFSET, uint64_t, 1ull << 32, 10, 0);
   SET_INPUT(TREFOIL_INPUT_GLOBAL_OFFSET, uint64_t, 0, 100, 200);
   EQ(result(0, 0), (8ull << 32) + 13);
   EQ(result(0, 1), 12 * 4 + 3 + 100);
   EQ(result(0, 2), 3 * 2 + 1 + 200);
}

CASE(copy_cast_built_ins_gives_the_cast_private_memory)
{
   nir_variable *id = create_system_value(SYSTEM_VALUE_WORKGROUP_ID, NULL);
   nir_deref_instr *cast = nir_build_deref_cast(b, &nir_build_deref_var(b, id)->def,
                                                nir_var_system_value, glsl_uint64_t_type(), 8);
   store(nir_load_deref(b, cast));

   RUN(trefoil_copy_cast_built_ins);
   EQ(cast->modes, nir_var_function_temp);
   CHECK(nir_intrinsic_get_var(find(nir_intrinsic_load_deref, 0), 0) == id);
}

static nir_deref_instr *
cast_to(nir_variable_mode modes, nir_def *pointer)
{
   return nir_build_deref_cast(b, pointer, modes, glsl_uint_type(), 4);
}

CASE(guard_generic_casts_tests_the_address_space)
{
   nir_deref_instr *generic = cast_to(nir_var_mem_generic, nir_u2u64(b, unknown()));
   nir_deref_instr *local = cast_to(nir_var_mem_shared, &generic->def);
   store(nir_load_deref(b, local));

   RUN(trefoil_guard_generic_casts);
   EQ(nir_intrinsic_memory_modes(find(nir_intrinsic_deref_mode_is, 0)), nir_var_mem_shared);
   EQ(nir_def_as_alu(local->parent.ssa)->op, nir_op_bcsel);
}

CASE(lower_generic_pointers_loads_from_the_chosen_space)
{
   for (unsigned is_local = 0; is_local < 2; is_local++) {
      start_kernel();
      nir_def *local = trefoil_tag_pointer(b, nir_imm_int(b, 0), nir_var_mem_shared);
      nir_def *global = trefoil_load_input(b, 0, 0, 1, 64);
      nir_def *chosen = nir_bcsel(b, nir_i2b(b, unknown()), local, global);
      store(nir_load_deref(b, cast_to(nir_var_mem_generic, chosen)));

      RUN(trefoil_lower_generic_pointers);
      nir_lower_explicit_io(b->shader, nir_var_mem_global, trefoil_global_format(64));
      nir_lower_explicit_io(b->shader, nir_var_mem_shared, trefoil_offset_format(64));
      SET_INPUT(0, uint64_t, 4096);
      set_unknown(is_local);
      optimize();
      EQ(count(nir_intrinsic_load_shared), is_local);
      EQ(count(nir_intrinsic_load_global), !is_local);
   }
}

CASE(make_fenced_memory_coherent_needs_device_scope)
{
   store(unknown());
   nir_scoped_memory_barrier(b, SCOPE_WORKGROUP, NIR_MEMORY_ACQ_REL, nir_var_mem_global);
   CHECK(!trefoil_make_fenced_memory_coherent(b->shader));

   nir_scoped_memory_barrier(b, SCOPE_DEVICE, NIR_MEMORY_ACQ_REL, nir_var_mem_global);
   RUN(trefoil_make_fenced_memory_coherent);
   CHECK(nir_intrinsic_access(find(nir_intrinsic_store_global, 0)) & ACCESS_COHERENT);
}

CASE(emulate_fma64_keeps_what_the_product_rounds_away)
{
   nir_def *x = nir_imm_double(b, 1 + 0x1p-30);
   store(nir_ffma(b, x, x, nir_imm_double(b, -(1 + 0x1p-29))));

   RUN(trefoil_emulate_fma64);
   EQ(count_alu(nir_op_ffma), 0);
   EQ(result(0, 0), bits_of(0x1p-60));
}

/* These options lack ffma from Mesa 26.2 on, and a host with FMA then claims it. */
CASE(weaken_claimed_ffma_leaves_a_drivers_own)
{
   nir_def *x = nir_u2f64(b, unknown());
   store(nir_ffma(b, x, x, x));
   CHECK(!trefoil_weaken_claimed_ffma(b->shader));

   struct pipe_screen screen = {.nir_options[MESA_SHADER_COMPUTE] = &options};
   trefoil_keep_fma(&screen);
   b->shader->options = screen.nir_options[MESA_SHADER_COMPUTE];
   const bool claimed = b->shader->options != &options;
   EQ(trefoil_weaken_claimed_ffma(b->shader), claimed);
   EQ(count_alu(claimed ? nir_op_ffma_weak : nir_op_ffma), 1);
}

CASE(loop_long_copies_leaves_short_ones)
{
   nir_deref_instr *to = cast_to(nir_var_mem_global, nir_imm_int64(b, 1 << 20));
   nir_deref_instr *from = cast_to(nir_var_mem_global, nir_imm_int64(b, 2 << 20));
   nir_memcpy_deref(b, to, from, nir_imm_int64(b, 64));
   CHECK(!trefoil_loop_long_copies(b->shader, 64));

   nir_memcpy_deref(b, to, from, nir_imm_int64(b, 8192 + 3));
   RUN(trefoil_loop_long_copies, 64);
   EQ(count_loops(), 1);
   EQ(nir_src_as_uint(find(nir_intrinsic_memcpy_deref, 2)->src[2]), 3);
}

/* Loads m[row][column] of a `uint m[3][3]` that holds 0 to 8. */
static void
load_from_matrix(unsigned row, nir_def *column)
{
   const glsl_type *type = glsl_array_type(glsl_array_type(glsl_uint_type(), 3, 0), 3, 0);
   nir_deref_instr *m = nir_build_deref_var(b, nir_local_variable_create(b->impl, type, "m"));
   for (unsigned i = 0; i < 9; i++) {
      nir_deref_instr *element =
         nir_build_deref_array_imm(b, nir_build_deref_array_imm(b, m, i / 3), i % 3);
      nir_store_deref(b, element, nir_imm_int(b, i), 1);
   }
   store(nir_load_deref(b, nir_build_deref_array(b, nir_build_deref_array_imm(b, m, row),
                                                 nir_i2i64(b, column))));
   nir_lower_vars_to_explicit_types(b->shader, nir_var_function_temp, glsl_get_cl_type_size_align);
}

CASE(open_pointer_walks_keeps_every_row_in_memory)
{
   load_from_matrix(0, unknown());

   RUN(trefoil_open_pointer_walks);
   optimize();
   EQ(count(nir_intrinsic_store_deref), 9);
}

CASE(close_pointer_walks_finds_the_element_that_is_there)
{
   for (int column = -3; column < 6; column++) {
      start_kernel();
      load_from_matrix(1, unknown());
      RUN(trefoil_open_pointer_walks);
      set_unknown(column);
      optimize();

      RUN(trefoil_close_pointer_walks);
      EQ(result(0, 0), 3 + column);
   }
}

CASE(open_memcpy_destinations_makes_the_next_element_alias)
{
   nir_variable *var =
      nir_local_variable_create(b->impl, glsl_array_type(glsl_uint_type(), 4, 4), "a");
   nir_deref_instr *array = nir_build_deref_var(b, var);
   nir_deref_instr *from = cast_to(nir_var_mem_global, nir_imm_int64(b, 0));
   nir_memcpy_deref(b, nir_build_deref_array_imm(b, array, 1), from, nir_imm_int64(b, 8));

   RUN(trefoil_open_memcpy_destinations);
   nir_deref_instr *to = nir_src_as_deref(find(nir_intrinsic_memcpy_deref, 0)->src[0]);
   CHECK(nir_compare_derefs(to, nir_build_deref_array_imm(b, array, 2)) & nir_derefs_may_alias_bit);
}

CASE(keep_roundings_allows_only_a_product_and_a_sum_to_contract)
{
   nir_def *x = nir_i2f32(b, unknown());
   nir_def *fused = nir_fadd(b, nir_fmul(b, x, x), x);
   store(fused);
   store(nir_f2i32(b, x));
   store(nir_fadd(b, x, nir_fadd_imm(b, x, 1)));
   b->shader->info.float_controls_execution_mode = FLOAT_CONTROLS_ROUNDING_MODE_RTZ_FP16;

   RUN(trefoil_keep_roundings);
   CHECK(!nir_alu_instr_no_contract(nir_def_as_alu(fused)));
   EQ(b->shader->info.float_controls_execution_mode, FLOAT_CONTROLS_ROUNDING_MODE_RTZ_FP16 |
                                                        FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP32 |
                                                        FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP64);

   nir_opt_algebraic(b->shader);
   set_unknown((1 << 24) + 1);
   EQ(count_alu(nir_op_fmul), 1);
   EQ(result(1, 0), 1 << 24);
}

/* Every exponent, with significands that are random, short, or nearly all ones. */
static double
pick_double(void)
{
   static const double specials[] = {0, INFINITY, NAN, 1, 49, DBL_MAX, DBL_MIN, DBL_TRUE_MIN, 2, 3};
   static uint64_t state;
   state = state * 6364136223846793005 + 1442695040888963407;
   const unsigned shape = (state >> 33) % 8;
   const uint64_t low_bits = BITFIELD64_MASK((state >> 20) % 53);
   state = state * 6364136223846793005 + 1442695040888963407;

   nir_const_value value = {.u64 = state ^ state >> 32};
   if (shape == 0)
      return copysign(specials[(state >> 40) % ARRAY_SIZE(specials)], value.f64);
   if (shape == 1)
      value.u64 &= ~low_bits;
   if (shape == 2)
      value.u64 |= low_bits;
   if (shape == 3)
      value.u64 >>= 12 + (state >> 40) % 52;
   if (shape == 4)
      value.u64 = value.u64 >> 8 | 0x3fULL << 56;
   return value.f64;
}

CASE(lower_div_sqrt64_agrees_with_the_host)
{
   for (unsigned round = 0; round < 500; round++) {
      ralloc_free(b->shader);
      start_kernel();
      nir_const_value x[16];
      nir_const_value y[16];
      for (unsigned i = 0; i < 16; i++) {
         x[i].f64 = pick_double();
         y[i].f64 = pick_double();
      }
      store(nir_fdiv(b, nir_build_imm(b, 16, 64, x), nir_build_imm(b, 16, 64, y)));
      store(nir_fsqrt(b, nir_build_imm(b, 16, 64, x)));

      RUN(trefoil_lower_div_sqrt64);
      EQ(count_alu(nir_op_fdiv) + count_alu(nir_op_fsqrt), 0);
      for (unsigned i = 0; i < 16; i++) {
         const double expected[] = {x[i].f64 / y[i].f64, sqrt(x[i].f64)};
         for (unsigned op = 0; op < 2; op++) {
            const nir_const_value actual = {.u64 = result(op, i)};
            if (isnan(expected[op]) ? !isnan(actual.f64) : actual.u64 != bits_of(expected[op]))
               FAIL("%a, %a gave %a, not %a", x[i].f64, y[i].f64, actual.f64, expected[op]);
         }
      }
   }
}

CASE(bias_pointers_keeps_the_first_variable_from_being_null)
{
   for (unsigned bits = 32; bits <= 64; bits *= 2) {
      start_kernel();
      b->shader->info.cs.ptr_size = bits;
      nir_variable *first =
         nir_variable_create(b->shader, nir_var_mem_shared, glsl_uint_type(), "first");
      nir_def *value = nir_mov(b, &nir_build_deref_var(b, first)->def);
      store(nir_b2i32(b, nir_ine_imm(b, value, 0)));
      store(&cast_to(nir_var_mem_shared, nir_imm_intN_t(b, 0, bits))->def);
      store(nir_load_deref(b, cast_to(nir_var_mem_shared, value)));

      RUN(trefoil_bias_pointers);
      nir_lower_explicit_io(b->shader, nir_var_mem_shared, trefoil_offset_format(bits));
      EQ(result(0, 0), 1);
      EQ(result(1, 0), 0);
      EQ(nir_src_as_uint(find(nir_intrinsic_load_shared, 0)->src[0]), 0);
   }
}

/* Whether a loop is unrolled that has this many iterations, each with this many stores. */
static bool
is_unrolled(unsigned iterations, unsigned stores, int hint)
{
   options.max_unroll_iterations = 32;
   start_kernel();
   nir_variable *counter = nir_local_variable_create(b->impl, glsl_uint_type(), "i");
   nir_variable *marker = nir_local_variable_create(b->impl, glsl_uint_type(), TREFOIL_NAME_UNROLL);
   nir_store_var(b, counter, nir_imm_int(b, 0), 1);
   nir_loop *loop = nir_push_loop(b);
   if (hint >= 0)
      nir_store_var(b, marker, nir_imm_int(b, hint), 1);
   nir_def *i = nir_load_var(b, counter);
   nir_break_if(b, nir_uge_imm(b, i, iterations));
   for (unsigned j = 0; j < stores; j++)
      store(i);
   nir_store_var(b, counter, nir_iadd_imm(b, i, 1), 1);
   nir_pop_loop(b, NULL);

   EQ(trefoil_read_unroll_hints(b->shader), hint >= 0);
   optimize();
   const bool unrolled = trefoil_unroll_loops(b->shader);
   EQ(trefoil_remove_unroll_hints(b->shader), hint >= 0 && !unrolled);
   nir_validate_shader(b->shader, "after unrolling");
   EQ(count(nir_intrinsic_use), 0);
   EQ(count(nir_intrinsic_store_global), unrolled ? iterations * stores : stores);
   if (!unrolled)
      EQ(loop->control, hint == 1 ? nir_loop_control_dont_unroll : nir_loop_control_none);
   return unrolled;
}

CASE(unroll_loops_weighs_stores_and_obeys_hints)
{
   const int no_hint = -1;
   CHECK(is_unrolled(32, 2, no_hint));
   CHECK(!is_unrolled(32, 10, no_hint));
   CHECK(!is_unrolled(40, 1, no_hint));

   CHECK(is_unrolled(40, 10, 0));
   CHECK(!is_unrolled(100000, 1, 0));
   CHECK(!is_unrolled(4, 1, 1));
   CHECK(is_unrolled(40, 1, 40));
   CHECK(!is_unrolled(8, 1, 4));
}

CASE(loop_long_copies_has_a_loop_for_each_long_dimension)
{
   const glsl_type *type = glsl_array_type(glsl_array_type(glsl_uvec4_type(), 50, 0), 3, 0);
   nir_copy_var(b, nir_local_variable_create(b->impl, type, "to"),
                nir_local_variable_create(b->impl, type, "from"));
   nir_split_var_copies(b->shader);

   RUN(trefoil_loop_long_copies, 64);
   nir_lower_var_copies(b->shader);
   EQ(count_loops(), 2);
   EQ(count(nir_intrinsic_store_deref), 2 * 2 + 1);
}

/* The calls that are left of `calls` to a function of `additions`, and perhaps a barrier. */
static unsigned
calls_left(unsigned calls, unsigned additions, bool has_barrier)
{
   start_kernel();
   nir_function *function = nir_function_create(b->shader, "f");
   nir_builder inner = nir_builder_at(nir_before_impl(nir_function_impl_create(function)));
   nir_def *sum = nir_imm_int(&inner, 1);
   for (unsigned i = 0; i < additions; i++)
      sum = nir_iadd(&inner, sum, sum);
   nir_use(&inner, sum);
   if (has_barrier)
      nir_barrier(&inner, .execution_scope = SCOPE_WORKGROUP);
   for (unsigned i = 0; i < calls; i++)
      nir_build_call(b, function, 0, NULL);

   RUN(trefoil_inline_functions, NULL);
   unsigned left = 0;
   nir_foreach_block(block, b->impl) {
      nir_foreach_instr(instr, block)
         left += instr->type == nir_instr_type_call;
   }
   EQ(exec_list_length(&b->shader->functions), left ? 2 : 1);
   EQ(count_alu(nir_op_iadd), (calls - left) * additions);
   return left;
}

CASE(inline_functions_keeps_only_calls_that_save_much)
{
   EQ(calls_left(20, 500, false), 0);

   options.driver_functions = true;
   EQ(calls_left(20, 500, false), 20);
   EQ(calls_left(20, 500, true), 0);
   EQ(calls_left(3, 500, false), 0);
   EQ(calls_left(1, 10000, false), 0);
   EQ(calls_left(500, 20, false), 0);
}

CASE(loop_calls_keeps_the_order_of_calls_and_of_what_is_between)
{
   nir_function *function = nir_function_create(b->shader, "f");
   function->num_params = 1;
   function->params = rzalloc(b->shader, nir_parameter);
   function->params[0] = (nir_parameter){.num_components = 1, .bit_size = 32};
   nir_builder inner = nir_builder_at(nir_before_impl(nir_function_impl_create(function)));
   nir_store_global(&inner, nir_load_param(&inner, 0), nir_imm_int64(&inner, 0));
   for (unsigned i = 0; i < 6; i += 2) {
      nir_call(b, function, nir_imm_int(b, i));
      store(nir_imm_int(b, i + 1));
   }

   CHECK(trefoil_loop_calls(b->impl, function));
   nir_validate_shader(b->shader, "after trefoil_loop_calls");
   nir_inline_functions(b->shader);
   nir_remove_non_entrypoints(b->shader);
   EQ(count_loops(), 1);
   EQ(count(nir_intrinsic_store_global), 1 + 3);

   options.max_unroll_iterations = 3;
   trefoil_remove_unroll_hints(b->shader);
   optimize();
   nir_loop *loop = nir_cf_node_as_loop(nir_cf_node_next(&nir_start_block(b->impl)->cf_node));
   loop->control = nir_loop_control_unroll;
   RUN(nir_opt_loop_unroll);
   for (unsigned i = 0; i < 6; i++)
      EQ(result(i, 0), i);
}

CASE(lower_double_to_half_rounds_once)
{
   const double values[] = {1 + 0x1p-11 + 0x1p-40, 1 + 0x1p-11, DBL_MAX, -1e-300, 65519.9999999};
   const uint16_t halves[] = {0x3c01, 0x3c00, 0x7c00, 0x8000, 0x7bff};
   for (unsigned i = 0; i < ARRAY_SIZE(values); i++)
      store(nir_f2f16_rtne(b, nir_imm_double(b, values[i])));

   RUN(trefoil_lower_double_to_half);
   for (unsigned i = 0; i < ARRAY_SIZE(values); i++)
      EQ(result(i, 0), halves[i]);
}

CASE(lower_misaligned_pointers_tests_only_what_it_cannot_prove)
{
   nir_variable *bytes =
      nir_local_variable_create(b->impl, glsl_array_type(glsl_uint8_t_type(), 64, 1), "bytes");
   nir_def *const indices[] = {nir_imul_imm(b, unknown(), 4), unknown()};
   for (unsigned i = 0; i < ARRAY_SIZE(indices); i++) {
      nir_deref_instr *byte =
         nir_build_deref_array(b, nir_build_deref_var(b, bytes), nir_u2u64(b, indices[i]));
      store(nir_load_deref(b, nir_build_deref_cast_with_alignment(b, &byte->def, byte->modes,
                                                                  glsl_uint_type(), 0, 4, 0)));
   }

   RUN(trefoil_lower_misaligned_pointers, &(struct trefoil_lower_options){0});
   EQ(count(nir_intrinsic_load_deref), 3);
}

CASE(lower_misaligned_pointers_tells_packed_parameters_apart)
{
   nir_function *function = nir_function_create(b->shader, "f");
   function->num_params = 1;
   function->params = rzalloc(b->shader, nir_parameter);
   function->params[0] = (nir_parameter){.num_components = 2, .bit_size = 64};
   nir_variable *bytes =
      nir_local_variable_create(b->impl, glsl_array_type(glsl_uint8_t_type(), 64, 1), "bytes");
   nir_def *const indices[] = {nir_imul_imm(b, unknown(), 4), unknown()};
   nir_def *pointers[2];
   for (unsigned i = 0; i < 2; i++) {
      nir_deref_instr *array = nir_build_deref_var(b, bytes);
      pointers[i] = &nir_build_deref_array(b, array, nir_u2u64(b, indices[i]))->def;
   }
   nir_call(b, function, nir_vec(b, pointers, 2));

   *b = nir_builder_at(nir_before_impl(nir_function_impl_create(function)));
   for (unsigned i = 0; i < 2; i++) {
      nir_def *pointer = nir_channel(b, nir_load_param(b, 0), i);
      store(nir_load_deref(b, nir_build_deref_cast_with_alignment(b, pointer, nir_var_function_temp,
                                                                  glsl_uint_type(), 0, 4, 0)));
   }

   RUN(trefoil_lower_misaligned_pointers, &(struct trefoil_lower_options){0});
   EQ(count(nir_intrinsic_load_deref), 3);
}

CASE(remove_repeated_barriers_keeps_those_that_order_an_access)
{
   nir_def *value = unknown();
   for (unsigned i = 0; i < 6; i++) {
      value = nir_imul(b, value, value);
      if (i == 3)
         store(value);
      nir_barrier(b, .execution_scope = SCOPE_WORKGROUP);
   }

   RUN(trefoil_remove_repeated_barriers);
   EQ(count(nir_intrinsic_barrier), 2);
}
