/* The order of passes that takes a kernel from spirv_to_nir to create_compute_state. */

#include "emulate/emulate.h"
#include "passes.h"
#include "pipe/p_screen.h"
#include "util/u_printf.h"

#define MEMORY_MODES (nir_var_mem_generic | nir_var_mem_constant)

/* Far more than kernels need. The limit only keeps two passes that undo each other from hanging a
 * build.
 */
#define MAX_ROUNDS 100

/* Longer copies become loops: at first only those of variables that are too large for registers,
 * and then those of whatever has stayed in memory.
 */
#define LONGEST_COPY_IN_REGISTERS 2048
#define LONGEST_COPY_IN_MEMORY    128

static bool
optimize_derefs(nir_shader *nir)
{
   bool progress = false;
   NIR_PASS(_, nir, trefoil_open_pointer_walks);
   NIR_PASS(_, nir, trefoil_hide_vector_casts);
   NIR_PASS(progress, nir, nir_opt_deref);
   return progress;
}

static void
optimize_with(nir_shader *nir, bool unroll)
{
   const nir_opt_peephole_select_options peephole = {.limit = 8, .expensive_alu_ok = true};
   unsigned rounds = 0;
   bool progress;
   do {
      progress = false;
      progress |= optimize_derefs(nir);
      NIR_PASS(progress, nir, trefoil_close_pointer_walks);
      NIR_PASS(progress, nir, nir_opt_memcpy);
      NIR_PASS(_, nir, trefoil_open_memcpy_destinations);
      NIR_PASS(_, nir, nir_split_var_copies);
      NIR_PASS(progress, nir, nir_split_struct_vars, nir_var_function_temp);
      NIR_PASS(progress, nir, nir_lower_vars_to_ssa);
      NIR_PASS(progress, nir, trefoil_opt_copy_prop_vars);
      NIR_PASS(progress, nir, trefoil_opt_dead_writes);
      if (nir->options->lower_to_scalar) {
         NIR_PASS(_, nir, nir_lower_alu_to_scalar, nir->options->lower_to_scalar_filter, NULL);
         NIR_PASS(_, nir, nir_lower_phis_to_scalar, NULL, NULL);
      }
      NIR_PASS(progress, nir, nir_opt_copy_prop);
      NIR_PASS(progress, nir, nir_opt_remove_phis);
      NIR_PASS(progress, nir, nir_opt_dce);
      NIR_PASS(progress, nir, nir_opt_dead_cf);
      NIR_PASS(progress, nir, trefoil_opt_if);
      NIR_PASS(progress, nir, nir_opt_cse);
      NIR_PASS(progress, nir, nir_opt_peephole_select, &peephole);
      NIR_PASS(progress, nir, trefoil_opt_constant_folding);
      NIR_PASS(progress, nir, trefoil_shift_signed_divisions);
      NIR_PASS(_, nir, trefoil_gather_constant_terms);
      NIR_PASS(_, nir, trefoil_hide_from_inexact_rules);
      NIR_PASS(progress, nir, nir_opt_algebraic);
      NIR_PASS(progress, nir, nir_opt_undef);
      NIR_PASS(_, nir, trefoil_hide_miscounted_loops, false);
      if (unroll)
         NIR_PASS(progress, nir, trefoil_unroll_loops);
   } while (progress && ++rounds < MAX_ROUNDS);
}

void
trefoil_optimize(nir_shader *nir)
{
   optimize_with(nir, nir->options->max_unroll_iterations != 0);
}

static bool
inline_functions(nir_shader *nir, const struct clc_logger *logger)
{
   NIR_PASS(_, nir, nir_lower_variable_initializers, nir_var_function_temp);
   NIR_PASS(_, nir, nir_lower_returns);

   /* clc compiles at -O0, so each function shrinks a lot before it is copied into its callers. */
   optimize_derefs(nir);
   NIR_PASS(_, nir, nir_lower_vars_to_ssa);
   NIR_PASS(_, nir, nir_opt_copy_prop);
   NIR_PASS(_, nir, nir_opt_dce);
   NIR_PASS(_, nir, nir_remove_dead_variables, nir_var_function_temp, NULL);

   if (!trefoil_inline_functions(nir, logger))
      return false;
   nir_validate_shader(nir, "after trefoil_inline_functions");

   NIR_PASS(_, nir, nir_opt_copy_prop);
   optimize_derefs(nir);
   NIR_PASS(_, nir, nir_lower_variable_initializers, nir_var_shader_temp);
   NIR_PASS(_, nir, nir_lower_global_vars_to_local);
   return true;
}

static void
lower_system_values(nir_shader *nir, const struct trefoil_lower_options *options)
{
   /* A size that the kernel requires is only that of its full workgroups. */
   const uint32_t *block = options->block[0] ? options->block : options->fixed_block;
   if (block[0] || options->non_uniform) {
      nir->info.workgroup_size_variable = options->non_uniform;
      for (unsigned i = 0; i < 3; i++)
         nir->info.workgroup_size[i] = block[i];
   }

   const nir_lower_compute_system_values_options compute_options = {0};
   NIR_PASS(_, nir, trefoil_lower_work_items, options);
   NIR_PASS(_, nir, nir_remove_dead_derefs);
   NIR_PASS(_, nir, nir_lower_system_values);
   NIR_PASS(_, nir, nir_lower_compute_system_values, &compute_options);
}

/* NIR's pass appends to the shader's sizes, so a second run has to start from nothing. */
static void
lay_out_memory(nir_shader *nir)
{
   nir->scratch_size = 0;
   nir->info.shared_size = 0;
   nir->constant_data_size = 0;
   nir->global_mem_size = 0;
   NIR_PASS(_, nir, nir_remove_dead_variables, MEMORY_MODES, NULL);
   NIR_PASS(_, nir, nir_lower_vars_to_explicit_types, MEMORY_MODES, glsl_get_cl_type_size_align);
}

static bool
find_unresolved(nir_builder *b, nir_instr *instr, void *data)
{
   const char **problem = data;
   if (instr->type == nir_instr_type_deref) {
      nir_deref_instr *deref = nir_instr_as_deref(instr);
      if (trefoil_is_opaque(deref->type) && deref->deref_type != nir_deref_type_var)
         *problem = "an image or sampler is chosen at run time, which OpenCL does not allow";
      else if (util_bitcount(deref->modes) > 1 && nir_get_ptr_bitsize(b->shader) != 64)
         *problem = "a generic pointer's address space is known only at run time, which this "
                    "device does not offer";
   }
   return false;
}

static bool
check_resolved(nir_shader *nir, const struct clc_logger *logger)
{
   const char *problem = NULL;
   nir_shader_instructions_pass(nir, find_unresolved, nir_metadata_all, &problem);
   if (problem)
      clc_error(logger, "%s\n", problem);
   return !problem;
}

struct trefoil_binding
trefoil_describe_binding(const nir_variable *var)
{
   if (trefoil_is_inline_sampler(var)) {
      return (struct trefoil_binding){
         .kind = TREFOIL_BINDING_INLINE_SAMPLER,
         .addressing_mode = var->data.sampler.addressing_mode,
         .linear = var->data.sampler.filter_mode == SAMPLER_FILTER_MODE_LINEAR,
         .normalized = var->data.sampler.normalized_coordinates,
      };
   }

   struct trefoil_binding binding = {.arg = var->data.location};
   if (glsl_type_is_sampler(var->type))
      binding.kind = TREFOIL_BINDING_SAMPLER;
   else if (var->data.access & ACCESS_NON_WRITEABLE)
      binding.kind = TREFOIL_BINDING_SAMPLER_VIEW;
   else
      binding.kind = TREFOIL_BINDING_IMAGE;
   return binding;
}

static void
lower_images(nir_shader *nir, const struct trefoil_target *target, unsigned num_args,
             struct trefoil_lowered *out)
{
   const struct pipe_caps *caps = &target->screen->caps;
   const bool combines = target->lower & TREFOIL_LOWER_SAMPLERS;

   NIR_PASS(_, nir, trefoil_lower_hidden_inputs);
   NIR_PASS(_, nir, nir_opt_dce);
   NIR_PASS(_, nir, nir_dedup_inline_samplers);
   NIR_PASS(_, nir, nir_remove_dead_variables, nir_var_uniform | nir_var_image, NULL);
   NIR_PASS(_, nir, trefoil_swizzle_image_loads);
   NIR_PASS(_, nir, nir_lower_readonly_images_to_tex, true);
   if (target->quirks.overflows_coordinates)
      NIR_PASS(_, nir, trefoil_limit_coordinates);
   if (target->quirks.repeats_after_scaling)
      NIR_PASS(_, nir, trefoil_repeat_coordinates);
   if (combines || target->quirks.normalizes_3d_depth)
      NIR_PASS(_, nir, trefoil_normalize_samplers, !combines);

   /* nir_lower_cl_images hands out slots in this order, and wants locations to ascend. */
   out->bindings = ralloc_array(nir, struct trefoil_binding, exec_list_length(&nir->variables));
   nir_foreach_variable_with_modes(var, nir, nir_var_uniform | nir_var_image) {
      if (trefoil_is_inline_sampler(var))
         var->data.location = num_args + out->num_bindings;
      const struct trefoil_binding binding = trefoil_describe_binding(var);
      if (!combines || binding.kind == TREFOIL_BINDING_IMAGE)
         out->bindings[out->num_bindings++] = binding;
   }

   if (combines)
      trefoil_combine_samplers(nir, caps, out);
   else
      NIR_PASS(_, nir, nir_lower_cl_images, !caps->nir_images_as_deref,
               !caps->nir_samplers_as_deref);
}

static void
lower_memory(nir_shader *nir, const struct trefoil_target *target,
             const struct trefoil_lower_options *options, struct trefoil_lowered *out)
{
   const unsigned address_bits = target->address_bits;

   NIR_PASS(_, nir, trefoil_fence_volatile_copies);
   NIR_PASS(_, nir, trefoil_loop_long_copies, LONGEST_COPY_IN_MEMORY);
   NIR_PASS(_, nir, nir_lower_memcpy);
   NIR_PASS(_, nir, nir_lower_var_copies);
   trefoil_optimize(nir);
   lay_out_memory(nir);

   out->constant_data_size = nir->constant_data_size;
   out->constant_data = rzalloc_size(nir, nir->constant_data_size);
   if (nir->constant_data_size)
      nir_gather_explicit_io_initializers(nir, out->constant_data, nir->constant_data_size,
                                          nir_var_mem_constant);

   NIR_PASS(_, nir, trefoil_lower_misaligned_pointers, options);
   if (trefoil_tags_pointers(nir, options))
      NIR_PASS(_, nir, trefoil_lower_generic_pointers);
   else
      NIR_PASS(_, nir, trefoil_bias_pointers);
   NIR_PASS(_, nir, nir_lower_explicit_io, nir_var_mem_global | nir_var_mem_constant,
            trefoil_global_format(address_bits));
   NIR_PASS(_, nir, nir_lower_explicit_io, nir_var_mem_shared | nir_var_function_temp,
            trefoil_offset_format(address_bits));
   NIR_PASS(_, nir, nir_remove_dead_variables, MEMORY_MODES, NULL);
   nir->constant_data_size = 0;
   NIR_PASS(_, nir, trefoil_lower_float_atomics, target->adds_floats_atomically);

   /* Members of packed structs need not be aligned, and drivers round such offsets down. */
   if (UTIL_ARCH_BIG_ENDIAN)
      NIR_PASS(_, nir, trefoil_reverse_unaligned_values);
   NIR_PASS(_, nir, trefoil_align_memory, nir_var_mem_shared | nir_var_function_temp, 8);
   if (target->quirks.assumes_aligned_globals)
      NIR_PASS(_, nir, trefoil_align_memory, nir_var_mem_global | nir_var_mem_constant, 8);
   if (target->quirks.separates_shared_widths)
      NIR_PASS(_, nir, trefoil_unify_shared_widths);
   if (target->quirks.unrolls_shared_atomics)
      NIR_PASS(_, nir, trefoil_share_atomics);
   NIR_PASS(_, nir, trefoil_make_fenced_memory_coherent);
   NIR_PASS(_, nir, trefoil_lower_hidden_inputs);
}

static void
describe_printf(nir_shader *nir, struct trefoil_lowered *out)
{
   out->num_printf_formats = nir->printf_info_count;
   out->printf_formats = ralloc_array(nir, struct trefoil_printf_format, nir->printf_info_count);
   for (unsigned i = 0; i < nir->printf_info_count; i++) {
      const u_printf_info *info = &nir->printf_info[i];
      out->printf_formats[i] = (struct trefoil_printf_format){
         .strings = ralloc_memdup(nir, info->strings, info->string_size),
         .strings_size = info->string_size,
         .arg_sizes =
            ralloc_memdup(nir, info->arg_sizes, info->num_args * sizeof(*info->arg_sizes)),
         .num_args = info->num_args,
      };
   }
}

/* The passes index arrays by an argument's location. */
static bool
check_args(nir_shader *nir, unsigned num_args, const struct clc_logger *logger)
{
   nir_foreach_variable_with_modes(var, nir, nir_var_uniform | nir_var_image) {
      if (!trefoil_is_inline_sampler(var) && (unsigned)var->data.location >= num_args) {
         clc_error(logger, "it has an input that is not among its %u arguments\n", num_args);
         return false;
      }
   }
   return true;
}

bool
trefoil_nir_lower(nir_shader *nir, const struct trefoil_target *target,
                  const struct trefoil_lower_options *options, struct trefoil_lowered *out,
                  const struct clc_logger *logger)
{
   *out = (struct trefoil_lowered){0};
   if (!check_args(nir, options->num_args, logger))
      return false;

   /* A kernel may require a sub-group size that the device lacks, if it never uses sub-groups. */
   if (nir->info.api_subgroup_size & ~target->screen->compute_caps.subgroup_sizes) {
      nir->info.api_subgroup_size = 0;
      nir->info.min_subgroup_size = 1;
      nir->info.max_subgroup_size = 128;
   }

   NIR_PASS(_, nir, trefoil_lower_opcode_calls);
   NIR_PASS(_, nir, trefoil_lower_rare_opcodes, target);
   NIR_PASS(_, nir, trefoil_read_unroll_hints);
   NIR_PASS(_, nir, trefoil_copy_cast_built_ins);
   NIR_PASS(_, nir, nir_split_var_copies);
   NIR_PASS(_, nir, trefoil_lower_args, options);
   NIR_PASS(_, nir, trefoil_lower_program_globals);
   if (options->generic_pointers)
      NIR_PASS(_, nir, trefoil_guard_generic_casts);
   if (!trefoil_has_ffma(nir->options, 64))
      NIR_PASS(_, nir, trefoil_emulate_fma64);
   if (!inline_functions(nir, logger))
      return false;
   NIR_PASS(_, nir, trefoil_loop_long_memcpys, LONGEST_COPY_IN_REGISTERS);
   lower_system_values(nir, options);

   /* GLSL lets a driver approximate them without saying so. A software driver divides exactly. */
   if (trefoil_approximates_div_sqrt64(nir->options) || target->quirks.approximates_doubles ||
       (target->lower & TREFOIL_LOWER_OPCODES && !target->quirks.software))
      NIR_PASS(_, nir, trefoil_lower_div_sqrt64);
   if (!target->quirks.software)
      NIR_PASS(_, nir, trefoil_scale_fdiv);
   /* Before virgl's options make x - fract(x) of a floor, which is a NaN for an infinity. */
   if (target->quirks.lacks_double_rounding)
      NIR_PASS(_, nir, trefoil_lower_double_rounding);
   NIR_PASS(_, nir, trefoil_widen_half_texels);
   NIR_PASS(_, nir, trefoil_lower_double_to_half);
   NIR_PASS(_, nir, trefoil_keep_roundings);

   /* Laid out early for nir_opt_memcpy, and again when only the variables that need memory are
    * left.
    */
   lay_out_memory(nir);
   trefoil_optimize(nir);
   NIR_PASS(_, nir, nir_remove_dead_variables, MEMORY_MODES, NULL);
   if (!check_resolved(nir, logger))
      return false;

   lower_images(nir, target, options->num_args, out);
   lower_memory(nir, target, options, out);
   NIR_PASS(_, nir, trefoil_fixup_narrowing_to_zero);
   NIR_PASS(_, nir, trefoil_fixup_saturated_nan);
   NIR_PASS(_, nir, nir_lower_convert_alu_types, nir->options->lower_convert_alu_types);
   NIR_PASS(_, nir, trefoil_keep_roundings);
   trefoil_optimize(nir);

   out->num_inputs = TREFOIL_FIRST_ARG_INPUT + options->num_args * TREFOIL_INPUTS_PER_ARG;
   out->inputs = rzalloc_array(nir, struct trefoil_input, out->num_inputs);
   trefoil_gather_inputs(nir, out->inputs);
   describe_printf(nir, out);
   if (target->quirks.needs_nonempty_memory)
      trefoil_reserve_accessed_memory(nir);
   if (target->lower & TREFOIL_LOWER_NARROW_MEMORY)
      nir->info.shared_size = align(nir->info.shared_size, 4);
   out->shared_size = nir->info.shared_size;
   out->scratch_size = nir->scratch_size;
   return trefoil_check_limits(nir, target, logger);
}

static void
finalize(nir_shader *nir, struct pipe_screen *screen)
{
   nir_shader_gather_info(nir, nir_shader_get_entrypoint(nir));
   if (!screen->finalize_nir)
      return;

   screen->finalize_nir(screen, nir, true);
   nir_validate_shader(nir, "after the driver's finalize_nir");
}

void
trefoil_nir_finish(nir_shader *nir, const struct trefoil_target *target,
                   const struct trefoil_blob_layout *blob)
{
   if (target->lower & TREFOIL_LOWER_ROTATE)
      NIR_PASS(_, nir, trefoil_lower_rotate);
   if (target->quirks.serial_subgroups) {
      NIR_PASS(_, nir, trefoil_lower_serial_ids, target->screen->compute_caps.subgroup_sizes,
               target->quirks.narrows_on_request);
   }

   if (target->lower & TREFOIL_LOWER_GLOBAL)
      NIR_PASS(_, nir, trefoil_lower_global_to_ssbo, blob);

   /* Under any control flow, llvmpipe checks a load's bounds all the same, in each iteration. */
   const bool load_at_start = target->quirks.serial_subgroups;
   NIR_PASS(_, nir, trefoil_lower_inputs_to_blob, blob, load_at_start);

   if (target->quirks.gathers_components)
      NIR_PASS(_, nir, trefoil_widen_global_access);
   if (target->quirks.broadcasts_only_dwords)
      NIR_PASS(_, nir, trefoil_broadcast_dwords);
   NIR_PASS(_, nir, nir_opt_idiv_const, 32);
   NIR_PASS(_, nir, nir_lower_alu);
   if (target->quirks.miscompiles_half_reductions)
      NIR_PASS(_, nir, trefoil_widen_half_reductions);
   if (trefoil_needs_double_rounding(target))
      NIR_PASS(_, nir, trefoil_lower_double_rounding);
   if (!nir->options->late_lower_int64)
      NIR_PASS(_, nir, nir_lower_int64);
   trefoil_optimize(nir);
   NIR_PASS(_, nir, trefoil_hide_miscounted_loops, true);
   NIR_PASS(_, nir, trefoil_remove_unroll_hints);
   NIR_PASS(_, nir, trefoil_remove_repeated_barriers);

   /* A fixed workgroup size is the sign of a launch that is large enough to repay unrolling. */
   bool unrolled = false;
   if (target->quirks.serial_subgroups && !nir->info.workgroup_size_variable)
      NIR_PASS(unrolled, nir, trefoil_unroll_counted_loops);
   if (unrolled) {
      optimize_with(nir, false);
      NIR_PASS(_, nir, nir_remove_dead_variables, nir_var_function_temp, NULL);
   }

   bool merged = false;
   if (target->quirks.moves_vectors_by_lane && !target->lower)
      NIR_PASS(merged, nir, trefoil_merge_neighbours);
   if (merged)
      optimize_with(nir, false);

   if (target->quirks.hoists_every_constant)
      NIR_PASS(_, nir, trefoil_pin_constants_in_loops);

   if (target->lower)
      trefoil_emulate(nir, target);
}

void
trefoil_nir_finalize(nir_shader *nir, const struct trefoil_target *target)
{
   if (target->quirks.shares_store_indices)
      NIR_PASS(_, nir, trefoil_lower_array_stores);
   if (target->quirks.runs_padding_lanes)
      NIR_PASS(_, nir, trefoil_skip_padding_lanes);
   if (target->quirks.traps_on_division || target->quirks.miscompiles_beside_division)
      NIR_PASS(_, nir, trefoil_lower_signed_division, target->quirks.traps_on_division ? 32 : 64);
   if (target->quirks.compares_atomics_unsigned)
      NIR_PASS(_, nir, trefoil_lower_signed_atomics);
   if (target->quirks.misfolds_mul_high)
      NIR_PASS(_, nir, trefoil_fold_trivial_mul_high);
   if (target->quirks.folds_floats_loosely)
      NIR_PASS(_, nir, trefoil_hide_from_loose_folding);
   if (target->quirks.fuses_powers_of_two)
      NIR_PASS(_, nir, trefoil_hide_powers_of_two);
   if (target->quirks.swizzles_dot_constants)
      NIR_PASS(_, nir, trefoil_hide_dot_constants);
   if (target->quirks.reduces_in_last_lane)
      NIR_PASS(_, nir, trefoil_drop_uniform_reductions);
   if (target->quirks.reads_next_counter)
      NIR_PASS(_, nir, trefoil_hide_initial_values);
   if (target->quirks.mistypes_ids)
      NIR_PASS(_, nir, trefoil_copy_ids);
   if (target->quirks.keeps_sign_of_zero)
      NIR_PASS(_, nir, trefoil_lower_fabs64);
   if (target->quirks.unmasked_loads_below)
      NIR_PASS(_, nir, trefoil_hide_uniform_addresses);
   if (target->quirks.folds_special_floats || target->quirks.folds_zero_terms ||
       target->quirks.lacks_double_idioms)
      NIR_PASS(_, nir, trefoil_hide_special_floats, &target->quirks);
   if (target->quirks.mistypes_double_zeros)
      NIR_PASS(_, nir, trefoil_hide_double_zeros);
   if (target->quirks.mistypes_float_atomics)
      NIR_PASS(_, nir, trefoil_type_integer_operands);
   if (target->quirks.converts_towards_zero)
      NIR_PASS(_, nir, trefoil_round_before_converting);
   if (target->quirks.miscounts_wrapping_loops)
      NIR_PASS(_, nir, trefoil_hide_wrapping_counters);
   if (target->quirks.loses_long_shared_atomics)
      NIR_PASS(_, nir, trefoil_lower_long_shared_atomics);
   if (target->quirks.stays_apart_after_loops)
      NIR_PASS(_, nir, trefoil_gather_subgroups);
   if (target->quirks.overflows_narrow_integers)
      NIR_PASS(_, nir, trefoil_widen_narrow_integers);
   if (target->quirks.miscompiles_beside_division)
      NIR_PASS(_, nir, trefoil_lower_long_division);
   if (target->quirks.misfolds_constants)
      NIR_PASS(_, nir, trefoil_hide_misfolded_constants);
   if (target->quirks.keeps_some_denormals)
      NIR_PASS(_, nir, trefoil_flush_denormals);
   if (target->quirks.loses_shared_addresses)
      NIR_PASS(_, nir, trefoil_compute_shared_addresses);
   if (target->quirks.expects_opt_intrinsics)
      NIR_PASS(_, nir, nir_opt_intrinsics);
   if (target->quirks.serial_subgroups)
      NIR_PASS(_, nir, trefoil_relax_serial_barriers);
   if (target->quirks.suspends_at_subgroup_barriers)
      NIR_PASS(_, nir, trefoil_drop_subgroup_barriers);
   if (target->quirks.ignores_volatile)
      NIR_PASS(_, nir, trefoil_fence_volatile_access, target->quirks.serial_subgroups);
   NIR_PASS(_, nir, trefoil_weaken_claimed_ffma);

   finalize(nir, target->screen);
   if (target->quirks.loses_callee_scratch)
      NIR_PASS(_, nir, trefoil_keep_scratch_for_callees);
   if (target->quirks.skips_dominating_branches)
      NIR_PASS(_, nir, trefoil_move_out_dominating_branches);
   if (target->quirks.loses_invariants_below)
      NIR_PASS(_, nir, trefoil_hide_escaping_invariants);
   if (target->quirks.unmasked_uniform_loads)
      NIR_PASS(_, nir, trefoil_guard_uniform_loads);
   if (target->quirks.overflows_temporaries)
      NIR_PASS(_, nir, trefoil_reuse_temporaries);
}
