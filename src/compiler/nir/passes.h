/* Trefoil's own NIR passes.
 *
 * Until the blob is laid out, a read of an input is a load_kernel_input whose base is the input's
 * number (see trefoil/nir.h) and whose constant source is the offset within that input. Such a load
 * takes part in CSE and DCE, so those that remain are the inputs that the kernel really reads.
 */
#pragma once

#include "compiler/clc/clc_helpers.h"
#include "nir.h"
#include "nir_builder.h"
#include "trefoil/mesa_compat.h"
#include "trefoil/nir.h"

/* The usual passes, until none makes progress. */
void trefoil_optimize(nir_shader *nir);

struct trefoil_binding trefoil_describe_binding(const nir_variable *var);

unsigned trefoil_arg_input(const nir_variable *var, enum trefoil_arg_input which);

nir_def *trefoil_load_input(nir_builder *b, unsigned input, unsigned offset,
                            unsigned num_components, unsigned bit_size);

/* Turns reads of argument variables into reads of inputs. Images and samplers are left. */
bool trefoil_lower_args(nir_shader *nir, const struct trefoil_lower_options *options);

/* Addresses each variable that is named TREFOIL_NAME_GLOBAL_AT from an input. */
bool trefoil_lower_program_globals(nir_shader *nir);

/* Gives each variable that is named TREFOIL_NAME_TABLE its initialiser, from the module. */
bool trefoil_unpack_tables(nir_shader *nir, const struct clc_binary *spirv);

/* Gives a built-in variable whose address is cast a private copy, since it has no address itself.
 */
bool trefoil_copy_cast_built_ins(nir_shader *nir);

/* Builds the work-item functions from the driver's workgroup and local ids, and from inputs. */
bool trefoil_lower_work_items(nir_shader *nir, const struct trefoil_lower_options *options);

/* Turns image format queries, and the addresses of constant data and printf's buffer, into inputs.
 */
bool trefoil_lower_hidden_inputs(nir_shader *nir);

void trefoil_gather_inputs(nir_shader *nir, struct trefoil_input *inputs);

/* Turns reads of inputs into loads from constant buffer 0, at the function's start or where they
 * are.
 */
bool trefoil_lower_inputs_to_blob(nir_shader *nir, const struct trefoil_blob_layout *blob,
                                  bool at_start);

/* Makes a cast from a generic pointer to the wrong address space null. nir_opt_deref assumes that
 * there is none, even in a branch that is never taken.
 */
bool trefoil_guard_generic_casts(nir_shader *nir);

/* Leaves no generic deref. Runs after memory is laid out, and just before explicit I/O. */
bool trefoil_lower_generic_pointers(nir_shader *nir);

/* A local or private pointer, as it is in a kernel for which trefoil_tags_pointers holds. */
nir_def *trefoil_tag_pointer(nir_builder *b, nir_def *offset, nir_variable_mode mode);

/* The same two for any other kernel. */
bool trefoil_bias_pointers(nir_shader *nir);
nir_def *trefoil_bias_pointer(nir_builder *b, nir_def *offset);

/* Marks global loads and stores coherent, in a kernel that has a fence of device scope. */
bool trefoil_make_fenced_memory_coherent(nir_shader *nir);

/* Drops a barrier if only arithmetic lies between it and the next, which is the same. */
bool trefoil_remove_repeated_barriers(nir_shader *nir);

/* Puts a barrier before each volatile memcpy, since nir_lower_memcpy makes plain accesses of it. */
bool trefoil_fence_volatile_copies(nir_shader *nir);

/* Makes private and local accesses right at any address. Memory has to be laid out. */
bool trefoil_lower_misaligned_pointers(nir_shader *nir,
                                       const struct trefoil_lower_options *options);

/* Runs after explicit I/O. If `adds_floats`, sums of 32-bit floats are left to the driver. */
bool trefoil_lower_float_atomics(nir_shader *nir, bool adds_floats);

/* Builds signed division by a constant power of two from shifts. */
bool trefoil_shift_signed_divisions(nir_shader *nir);

/* Builds a double's conversion towards zero from those upwards and downwards. */
bool trefoil_fixup_narrowing_to_zero(nir_shader *nir);

/* Has each saturating conversion to an integer make 0 of a NaN, and of what is below its range. */
bool trefoil_fixup_saturated_nan(nir_shader *nir);

/* nir_opt_constant_folding, but right for a float just below an integer type's range. */
bool trefoil_opt_constant_folding(nir_shader *nir);

/* nir_scale_fdiv, but each division still preserves the special values that it did. */
bool trefoil_scale_fdiv(nir_shader *nir);

/* Has each conversion of a double to a half go through a float that is rounded to odd. */
bool trefoil_lower_double_to_half(nir_shader *nir);

/* Lowers each call of a function that is named TREFOIL_NAME_PRINTF, and fills in printf_info. */
bool trefoil_lower_printf(nir_shader *nir);

/* Has images read and written as floats where the kernel has halves. */
bool trefoil_widen_half_texels(nir_shader *nir);

/* Replicates red in what is loaded from a read_write image, if that is an intensity or luminance
 * image. A sampler view has a swizzle for this, and a shader image has none.
 */
bool trefoil_swizzle_image_loads(nir_shader *nir);

/* Replaces a sampler's huge coordinates by small ones that select the same texels. */
bool trefoil_limit_coordinates(nir_shader *nir);

/* Reduces a repeating sampler's coordinates to their fractions, as OpenCL's formula does. */
bool trefoil_repeat_coordinates(nir_shader *nir);

/* Runs the kernel only in the lanes that are within a row of its workgroup. */
bool trefoil_skip_padding_lanes(nir_shader *nir);

/* In a long kernel, moves the values that stay within a block to a few NIR registers. */
bool trefoil_reuse_temporaries(nir_shader *nir);

/* Builds idiv and irem of at least this size from udiv and umod. */
bool trefoil_lower_signed_division(nir_shader *nir, unsigned min_bit_size);

/* Builds each signed atomic minimum and maximum from compare-and-swap. */
bool trefoil_lower_signed_atomics(nir_shader *nir);

/* Works out the upper half of each product with -1, 0 or 1 without multiplying. */
bool trefoil_fold_trivial_mul_high(nir_shader *nir);

/* Makes an ffma of each sum and product of floats, and of what is compared, if the driver has that. */
bool trefoil_flush_denormals(nir_shader *nir);

/* Has each id, and the size of the grid, pass through an operation that changes nothing. */
bool trefoil_copy_ids(nir_shader *nir);

/* Hides each constant that a value of a loop starts from. */
bool trefoil_hide_initial_values(nir_shader *nir);

/* Hides each power of two in a product of floats that must not be fused. */
bool trefoil_hide_powers_of_two(nir_shader *nir);

/* Replaces each clustered minimum, maximum, `and` and `or` of a uniform value by that value. */
bool trefoil_drop_uniform_reductions(nir_shader *nir);

/* Hides each constant factor of a dot product of bytes. */
bool trefoil_hide_dot_constants(nir_shader *nir);

/* Builds 64-bit atomics in shared memory from compare-and-swap. */
bool trefoil_lower_long_shared_atomics(nir_shader *nir);

/* In a kernel with a divergent loop, puts sub-group barriers before sub-group operations. */
bool trefoil_gather_subgroups(nir_shader *nir);

/* Leaves of each sub-group barrier only its ordering of memory. */
bool trefoil_drop_subgroup_barriers(nir_shader *nir);

/* Takes a double's absolute value by clearing its sign bit. */
bool trefoil_lower_fabs64(nir_shader *nir);

/* Builds trunc, floor, ceil, fract and rint of doubles from other operations. */
bool trefoil_lower_double_rounding(nir_shader *nir);

static inline bool
trefoil_needs_double_rounding(const struct trefoil_target *target)
{
   return target->quirks.misrounds_doubles || target->quirks.lacks_double_rounding;
}

/* Finds a sub-group's least or greatest half as a float. */
bool trefoil_widen_half_reductions(nir_shader *nir);

/* Builds each ffma of doubles from products and sums, closely enough for libclc. */
bool trefoil_emulate_fma64(nir_shader *nir);

/* Spells ffma as the driver knows it, if trefoil_keep_fma claimed that opcode in its name. */
bool trefoil_weaken_claimed_ffma(nir_shader *nir);

/* Builds local ids from the subgroup id and the lane, where that needs no division by a variable.
 * If `may_narrow`, the driver obeys a shader that asks for eight lanes.
 */
bool trefoil_lower_serial_ids(nir_shader *nir, unsigned lanes, bool may_narrow);

/* Drops the waits and fences that one thread has no need of. No pass that moves loads may follow
 * it.
 */
bool trefoil_relax_serial_barriers(nir_shader *nir);

/* Partly unrolls short loops whose trip count is not known, and leaves variables behind. */
bool trefoil_unroll_counted_loops(nir_shader *nir);

/* Loads and stores aligned vectors of bytes and shorts as dwords. */
bool trefoil_widen_global_access(nir_shader *nir);

/* Makes one access of those to neighbouring dwords or qwords of global or shared memory. */
bool trefoil_merge_neighbours(nir_shader *nir);

/* Keeps global loads from uniform addresses from running when no lane is active. */
bool trefoil_guard_uniform_loads(nir_shader *nir);

/* The same for a driver that hands its shaders on to gallivm. */
bool trefoil_hide_uniform_addresses(nir_shader *nir);

/* Puts a barrier before each volatile access. If `is_serial`, one thread runs a whole workgroup, and
 * shared memory needs none.
 */
bool trefoil_fence_volatile_access(nir_shader *nir, bool is_serial);

/* Keeps LLVM from hoisting the constants of a loop that has very many in its branches. */
bool trefoil_pin_constants_in_loops(nir_shader *nir);

/* Leaves no value that is computed within an `if` and used after it without a phi. */
bool trefoil_move_out_dominating_branches(nir_shader *nir);

/* Makes each value that leaves a loop from within an `if` look as if it varied in that loop. */
bool trefoil_hide_escaping_invariants(nir_shader *nir);

/* Keeps scratch alive across barriers for the functions that a kernel calls. Needs gathered info. */
bool trefoil_keep_scratch_for_callees(nir_shader *nir);

/* If there are many atomics on shared memory, has them share their code. Runs after explicit I/O. */
bool trefoil_share_atomics(nir_shader *nir);

/* Adds a zero that the driver cannot see to the address of each shared store and atomic. */
bool trefoil_compute_shared_addresses(nir_shader *nir);

/* Makes one term of the constants in a long chain of sums and products, before nir_opt_algebraic. */
bool trefoil_gather_constant_terms(nir_shader *nir);

/* Has a kernel that reaches shared memory in several widths reach it in only one. */
bool trefoil_unify_shared_widths(nir_shader *nir);

/* Leaves only constant indices in stores to arrays. */
bool trefoil_lower_array_stores(nir_shader *nir);

/* Has read_invocation and read_first_invocation move only dwords. */
bool trefoil_broadcast_dwords(nir_shader *nir);

/* Leaves only conversions to float and half whose result does not depend on the rounding mode. */
bool trefoil_round_before_converting(nir_shader *nir);

/* Keeps a 64-bit constant from being used both as a double and as an index. */
bool trefoil_hide_double_zeros(nir_shader *nir);

/* Keeps a float from being the operand of a global atomic or a reduction on integers. */
bool trefoil_type_integer_operands(nir_shader *nir);

/* Reverses the bytes of what is unaligned in shared or scratch memory, for trefoil_align_memory. */
bool trefoil_reverse_unaligned_values(nir_shader *nir);

/* Defines what libclc calls and lacks. */
void trefoil_complete_libclc(nir_shader *libclc);

/* Has libclc read the bits of pi from a table of dwords, whatever the byte order of the host. */
bool trefoil_widen_libclc_tables(nir_shader *libclc);

/* Gives a size to shared or scratch memory that is accessed and has none. */
void trefoil_reserve_accessed_memory(nir_shader *nir);

/* Hides an operand of each instruction that NVIDIA's compiler would fold wrongly. */
bool trefoil_hide_misfolded_constants(nir_shader *nir);

/* Does the arithmetic of bytes and shorts in 32 bits, between conversions, but not of halves. */
bool trefoil_widen_narrow_integers(nir_shader *nir);

/* Hides the step of each loop counter that is narrow, or has to wrap round to end its loop. */
bool trefoil_hide_wrapping_counters(nir_shader *nir);

/* Builds 64-bit divisions and remainders from floats and multiplications. */
bool trefoil_lower_long_division(nir_shader *nir);

/* Hides the operands with which a compiler for graphics would lose a NaN or the sign of a zero. */
bool trefoil_hide_from_loose_folding(nir_shader *nir);

/* Hides the constant zeros and ones that the quirks say are misfolded. */
bool trefoil_hide_special_floats(nir_shader *nir, const struct trefoil_quirks *quirks);

/* Lowers 64-bit bitfield operations, and a few others if the quirks or the lowerings ask. */
bool trefoil_lower_rare_opcodes(nir_shader *nir, const struct trefoil_target *target);

/* Reshapes a lowered kernel for the driver's limits, or logs the one that it cannot meet. */
bool trefoil_check_limits(nir_shader *nir, const struct trefoil_target *target,
                          const struct clc_logger *logger);

/* Counts both ifs and loops. */
bool trefoil_nests_deeper_than(nir_shader *nir, unsigned depth);

/* Turns nests of ifs into sequences of shallower ones, until they fit `depth` if they can. */
bool trefoil_flatten_ifs(nir_shader *nir, unsigned depth);

/* Turns each memcpy or copy of an array that has more than `longest` bytes into a loop. */
bool trefoil_loop_long_copies(nir_shader *nir, unsigned longest);

/* The same for memcpys alone. A struct passed by value is copied, but seldom needs to be. */
bool trefoil_loop_long_memcpys(nir_shader *nir, unsigned longest);

/* Hides from NIR each index that may leave an inner array or vector. This has to come before any
 * pass that trusts derefs, and before each nir_opt_deref.
 */
bool trefoil_open_pointer_walks(nir_shader *nir);

/* The same for a memcpy that writes beyond its destination's type, after each nir_opt_memcpy. */
bool trefoil_open_memcpy_destinations(nir_shader *nir);

/* Turns a cast at a constant offset into the path to what is there. Memory has to be laid out. */
bool trefoil_close_pointer_walks(nir_shader *nir);

/* Whether a deref is a cast or another step that has its parent's address. */
bool trefoil_keeps_address(const nir_deref_instr *deref);

/* nir_opt_if, for a shader that uses derefs as values. */
bool trefoil_opt_if(nir_shader *nir);

/* nir_opt_loop_unroll, which this keeps from losing a deref that a phi after the loop takes. */
bool trefoil_opt_loop_unroll(nir_shader *nir);

/* Hides the counters of each loop whose trip count NIR gets wrong. In a final shader, it also hides
 * those of each short loop that NIR cannot count.
 */
bool trefoil_hide_miscounted_loops(nir_shader *nir, bool is_final);

/* Keeps nir_opt_algebraic from the changes to floats that it takes for exact. */
bool trefoil_hide_from_inexact_rules(nir_shader *nir);

/* Keeps nir_opt_deref from the casts of vectors that it would crash on. */
bool trefoil_hide_vector_casts(nir_shader *nir);

/* Asks for rounding to nearest, and forbids each optimisation that would move or drop a rounding.
 */
bool trefoil_keep_roundings(nir_shader *nir);

/* Builds correctly rounded division and square roots of doubles, for a driver that approximates. */
bool trefoil_lower_div_sqrt64(nir_shader *nir);
bool trefoil_approximates_div_sqrt64(const nir_shader_compiler_options *options);

/* The count of `#pragma nounroll`. That of a plain `#pragma unroll` is 0. */
#define TREFOIL_DONT_UNROLL 1

/* Gives the loop whose first block is being built a `#pragma unroll`. */
void trefoil_hint_unroll(nir_builder *b, unsigned count);

/* Does so for each store to a variable that is named TREFOIL_NAME_UNROLL. */
bool trefoil_read_unroll_hints(nir_shader *nir);

/* nir_opt_loop_unroll, for the loops that ask for it or are cheap enough to compile. */
bool trefoil_unroll_loops(nir_shader *nir);

/* Leaves only the `control` of each loop that must not be unrolled. */
bool trefoil_remove_unroll_hints(nir_shader *nir);

/* Roughly how much code a back end makes of an instruction, where an addition is 1. */
unsigned trefoil_instr_weight(const nir_instr *instr);

/* Inlines every call, but for some to large functions if the driver has functions. Drops the rest.
 * Gives false, and logs why, if the kernel would still be too large.
 */
bool trefoil_inline_functions(nir_shader *nir, const struct clc_logger *logger);

/* Makes one call in a loop of each run of calls to a function. */
bool trefoil_loop_calls(nir_function_impl *impl, const nir_function *callee);

/* nir_opt_copy_prop_vars, where that is safe. */
bool trefoil_opt_copy_prop_vars(nir_shader *nir);

/* nir_opt_dead_write_vars, where that is safe. */
bool trefoil_opt_dead_writes(nir_shader *nir);

/* Turns each call of a function that is named with TREFOIL_NAME_OPCODE into that opcode. */
bool trefoil_lower_opcode_calls(nir_shader *nir);

/* Null outside any loop. */
static inline nir_loop *
trefoil_innermost_loop(nir_block *block)
{
   nir_cf_node *node = &block->cf_node;
   while (node && node->type != nir_cf_node_loop)
      node = node->parent;
   return node ? nir_cf_node_as_loop(node) : NULL;
}

static inline nir_deref_instr *
trefoil_as_deref(nir_instr *instr)
{
   return instr->type == nir_instr_type_deref ? nir_instr_as_deref(instr) : NULL;
}

static inline bool
trefoil_is_inline_sampler(const nir_variable *var)
{
   return glsl_type_is_sampler(var->type) && var->data.sampler.is_inline_sampler;
}

static inline bool
trefoil_tags_pointers(nir_shader *nir, const struct trefoil_lower_options *options)
{
   return options->generic_pointers && nir_get_ptr_bitsize(nir) == 64;
}

static inline nir_address_format
trefoil_global_format(unsigned address_bits)
{
   return address_bits == 64 ? nir_address_format_64bit_global : nir_address_format_32bit_global;
}

static inline nir_address_format
trefoil_offset_format(unsigned address_bits)
{
   return address_bits == 64 ? nir_address_format_32bit_offset_as_64bit
                             : nir_address_format_32bit_offset;
}

static inline const glsl_type *
trefoil_explicit_type(const glsl_type *type, unsigned *size, unsigned *align)
{
   return glsl_get_explicit_type_for_size_align(type, glsl_get_cl_type_size_align, size, align);
}

static inline bool
trefoil_is_opaque(const glsl_type *type)
{
   return glsl_type_is_image(type) || glsl_type_is_texture(type) || glsl_type_is_sampler(type);
}

/* A 32-bit zero that neither NIR nor LLVM knows, since no workgroup has so high an id. */
static inline nir_def *
trefoil_hidden_zero(nir_builder *b)
{
   return nir_ushr_imm(b, nir_channel(b, nir_load_workgroup_id(b), 2), 31);
}

/* NVIDIA's compiler knows the range of each id, but not the size of the grid. It also follows
 * single bits, so each bit of this is unknown.
 */
static inline nir_def *
trefoil_zero_hidden_from_nvidia(nir_builder *b)
{
   return nir_ishr_imm(b, nir_channel(b, nir_load_num_workgroups(b), 0), 31);
}

/* The same value, of which a compiler knows no more than of `zero`. Doubles are changed by halves,
 * so that a driver needs no 64-bit integers.
 */
static inline nir_def *
trefoil_hide_with(nir_builder *b, nir_def *value, nir_def *zero)
{
   if (value->bit_size == 64) {
      return nir_pack_64_2x32_split(b, nir_ixor(b, nir_unpack_64_2x32_split_x(b, value), zero),
                                    nir_ixor(b, nir_unpack_64_2x32_split_y(b, value), zero));
   }
   return nir_ixor(b, value,
                   value->bit_size == 1 ? nir_i2b(b, zero) : nir_u2uN(b, zero, value->bit_size));
}

static inline nir_def *
trefoil_hide_value(nir_builder *b, nir_def *value)
{
   return trefoil_hide_with(b, value, trefoil_hidden_zero(b));
}

static inline void
trefoil_hide_source(nir_builder *b, nir_alu_instr *alu, unsigned index)
{
   b->cursor = nir_before_instr(&alu->instr);
   nir_src_rewrite(&alu->src[index].src, trefoil_hide_value(b, alu->src[index].src.ssa));
}

/* Whether a source is a constant that has just the bits of this float in some component. */
static inline bool
trefoil_has_float(const nir_alu_instr *alu, unsigned index, double value)
{
   const nir_alu_src *source = &alu->src[index];
   const unsigned bit_size = nir_src_bit_size(source->src);
   if (!nir_src_is_const(source->src) || bit_size < 16)
      return false;

   const uint64_t bits =
      nir_const_value_as_uint(nir_const_value_for_float(value, bit_size), bit_size);
   bool found = false;
   for (unsigned c = 0; c < alu->def.num_components; c++)
      found |= nir_src_comp_as_uint(source->src, source->swizzle[c]) == bits;
   return found;
}
