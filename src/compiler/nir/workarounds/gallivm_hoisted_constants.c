/* For gallivm (llvmpipe and lavapipe), with LLVM 15 at least.
 *
 * Each constant of a divergent instruction is a vector in LLVM's constant pool, and LLVM hoists the
 * address of every one out of a loop, however seldom its branch is taken. Those of a long switch
 * are then all live in all of its blocks, and allocating registers takes the square of its length.
 *
 * So they are made from a zero that, as far as LLVM can tell, changes with each iteration:
 *
 *    loop {                              loop {
 *                                           zero = ...;
 *       if (...) x = y + 7;      ->         if (...) x = y + (zero ^ 7);
 *    }                                   }
 */

#include "passes.h"

/* LLVM is quick with fewer constants than this in a loop's branches. */
#define MANY_CONSTANTS 256

static bool
can_pin(nir_alu_instr *alu, unsigned index)
{
   const nir_src src = alu->src[index].src;
   if (!alu->def.divergent || !nir_src_is_const(src) || nir_src_num_components(src) != 1 ||
       nir_src_bit_size(src) == 1)
      return false;

   /* These need a constant, or have far better code for one. */
   switch (alu->op) {
   case nir_op_ishl:
   case nir_op_ishr:
   case nir_op_ushr:
   case nir_op_urol:
   case nir_op_uror:
   case nir_op_extract_i8:
   case nir_op_extract_u8:
   case nir_op_extract_i16:
   case nir_op_extract_u16:
   case nir_op_insert_u8:
   case nir_op_insert_u16:
      return false;
   default:
      return true;
   }
}

/* Lists the operands that could be pinned, and gives how many different constants they are. */
static unsigned
find_operands(nir_loop *loop, struct util_dynarray *operands)
{
   struct hash_table_u64 *values = _mesa_hash_table_u64_create(NULL);
   nir_foreach_block_in_cf_node(block, &loop->cf_node) {
      if (block->cf_node.parent->type != nir_cf_node_if)
         continue;
      nir_foreach_instr(instr, block) {
         nir_alu_instr *alu = instr->type == nir_instr_type_alu ? nir_instr_as_alu(instr) : NULL;
         for (unsigned i = 0; alu && i < nir_op_infos[alu->op].num_inputs; i++) {
            if (can_pin(alu, i)) {
               util_dynarray_append(operands, &alu->src[i].src);
               _mesa_hash_table_u64_insert(values, nir_src_as_uint(alu->src[i].src), loop);
            }
         }
      }
   }
   const unsigned count = _mesa_hash_table_u64_num_entries(values);
   _mesa_hash_table_u64_destroy(values);
   return count;
}

static nir_def *
add_changing_zero(nir_builder *b, nir_loop *loop)
{
   nir_variable *var = nir_local_variable_create(b->impl, glsl_uint_type(), "zero");

   b->cursor = nir_before_cf_node(&loop->cf_node);
   nir_def *first = trefoil_hidden_zero(b);
   nir_store_var(b, var, first, 1);

   b->cursor = nir_after_phis(nir_loop_first_block(loop));
   nir_def *last = nir_load_var(b, var);
   nir_store_var(b, var, nir_iadd(b, last, first), 1);

   /* gallivm keeps a phi and its sources in a vector, and any other uniform value in a scalar. */
   return nir_imul(b, last, last);
}

static bool
pin_in_loop(nir_builder *b, nir_loop *loop)
{
   struct util_dynarray operands = UTIL_DYNARRAY_INIT;
   const bool has_many = find_operands(loop, &operands) >= MANY_CONSTANTS;
   if (has_many) {
      nir_def *zero = add_changing_zero(b, loop);
      util_dynarray_foreach(&operands, nir_src *, operand) {
         nir_def *constant = (*operand)->ssa;
         b->cursor = nir_before_src(*operand);
         nir_src_rewrite(*operand, nir_ixor(b, nir_u2uN(b, zero, constant->bit_size), constant));
      }
   }
   util_dynarray_fini(&operands);
   return has_many;
}

bool
trefoil_pin_constants_in_loops(nir_shader *nir)
{
   /* Only the entry point has a workgroup's id. */
   nir_function_impl *impl = nir_shader_get_entrypoint(nir);
   nir_index_ssa_defs(impl);
   if (impl->ssa_alloc < 2 * MANY_CONSTANTS)
      return false;
   nir_divergence_analysis_impl(impl, nir->options->divergence_analysis_options);

   /* Inner loops come first, so that the zero changes in every loop that holds its uses. */
   nir_builder b = nir_builder_create(impl);
   bool progress = false;
   nir_foreach_block(block, impl) {
      nir_cf_node *before = nir_cf_node_prev(&block->cf_node);
      if (before && before->type == nir_cf_node_loop)
         progress |= pin_in_loop(&b, nir_cf_node_as_loop(before));
   }

   nir_progress(progress, impl, nir_metadata_control_flow);
   if (progress) {
      nir_lower_vars_to_ssa(nir);
      nir_remove_dead_variables(nir, nir_var_function_temp, NULL);
   }
   return progress;
}
