/* Which loops NIR unrolls completely.
 *
 * NIR counts a load, a store or an atomic as next to nothing, though those are most of what a back
 * end has to compile, and spirv_to_nir drops a kernel's `#pragma unroll`. This file weighs the
 * first and obeys the second.
 *
 * A hint is a nir_use of a constant in the loop's first block, which lasts through inlining and
 * cloning. A loop's `control` is set only while nir_opt_loop_unroll runs, and at the very end.
 */

#include "passes.h"

/* The most that an unrolled loop may weigh, unless the program asks. */
#define MAX_WEIGHT 1024
/* The same where that may move an array into registers, and so be rid of much of the weight. */
#define MAX_INDEXING_WEIGHT 8192
/* Even then, compiling has to end. */
#define MAX_HINTED_WEIGHT 16384

void
trefoil_hint_unroll(nir_builder *b, unsigned count)
{
   nir_use(b, nir_imm_int(b, count));
}

static bool
read_hint(nir_builder *b, nir_intrinsic_instr *store, void *data)
{
   if (store->intrinsic != nir_intrinsic_store_deref || !nir_src_is_const(store->src[1]))
      return false;
   const nir_variable *var = nir_intrinsic_get_var(store, 0);
   if (!var || !var->name || strcmp(var->name, TREFOIL_NAME_UNROLL) != 0)
      return false;

   nir_loop *loop = trefoil_innermost_loop(store->instr.block);
   if (loop) {
      b->cursor = nir_after_phis(nir_loop_first_block(loop));
      trefoil_hint_unroll(b, nir_src_as_uint(store->src[1]));
   }
   nir_instr_remove(&store->instr);
   return true;
}

bool
trefoil_read_unroll_hints(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, read_hint, nir_metadata_control_flow, NULL);
}

static bool
is_hint(const nir_instr *instr)
{
   return instr->type == nir_instr_type_intrinsic &&
          nir_instr_as_intrinsic(instr)->intrinsic == nir_intrinsic_use;
}

static nir_intrinsic_instr *
find_hint(nir_loop *loop)
{
   nir_foreach_instr(instr, nir_loop_first_block(loop)) {
      if (is_hint(instr))
         return nir_instr_as_intrinsic(instr);
   }
   return NULL;
}

static bool
remove_hints(nir_block *block, const nir_intrinsic_instr *except)
{
   bool progress = false;
   nir_foreach_instr_safe(instr, block) {
      if (is_hint(instr) && nir_instr_as_intrinsic(instr) != except) {
         nir_instr_remove(instr);
         progress = true;
      }
   }
   return progress;
}

/* The loop that starts with this block, if one does. */
static nir_loop *
loop_headed_by(nir_block *block)
{
   nir_cf_node *parent = block->cf_node.parent;
   const bool is_header = parent->type == nir_cf_node_loop && nir_cf_node_is_first(&block->cf_node);
   return is_header ? nir_cf_node_as_loop(parent) : NULL;
}

unsigned
trefoil_instr_weight(const nir_instr *instr)
{
   switch (instr->type) {
   case nir_instr_type_alu:
      return nir_op_is_vec_or_mov(nir_instr_as_alu(instr)->op)
                ? 0
                : nir_instr_as_alu(instr)->def.num_components;
   case nir_instr_type_intrinsic: {
      const nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
      return nir_intrinsic_has_atomic_op(intr) ? 16 : 4 * MAX2(intr->num_components, 1);
   }
   case nir_instr_type_tex:
   case nir_instr_type_call:
      return 16;
   default:
      return 0;
   }
}

static uint64_t
unrolled_weight(nir_loop *loop)
{
   uint64_t weight = 0;
   nir_foreach_block_in_cf_node(block, &loop->cf_node) {
      nir_foreach_instr(instr, block)
         weight += trefoil_instr_weight(instr);
      if (nir_cf_node_is_first(&block->cf_node) && !nir_block_ends_in_jump(block) &&
          !exec_list_is_empty(&block->instr_list))
         weight += 4;
   }
   return weight * loop->info->max_trip_count;
}

/* Unrolling may make such an index constant, and so move its array out of memory. */
static bool
indexes_private_array(nir_loop *loop)
{
   nir_foreach_block_in_cf_node(block, &loop->cf_node) {
      nir_foreach_instr(instr, block) {
         const nir_deref_instr *deref = trefoil_as_deref(instr);
         if (deref && deref->modes == nir_var_function_temp &&
             (deref->deref_type == nir_deref_type_array ||
              deref->deref_type == nir_deref_type_ptr_as_array) &&
             !nir_src_is_const(deref->arr.index))
            return true;
      }
   }
   return false;
}

/* Whether it has no inner loop, and writes no memory but its own. */
static bool
only_computes(nir_loop *loop)
{
   nir_foreach_block_in_cf_node(block, &loop->cf_node) {
      if (trefoil_innermost_loop(block) != loop)
         return false;
      nir_foreach_instr(instr, block) {
         if (instr->type == nir_instr_type_call ||
             (instr->type == nir_instr_type_intrinsic &&
              nir_intrinsic_writes_external_memory(nir_instr_as_intrinsic(instr))))
            return false;
      }
   }
   return true;
}

/* `none` leaves it to NIR, which has the driver's limits. */
static nir_loop_control
choose_control(nir_loop *loop)
{
   /* NIR guesses a count from an array's length, and drops the accesses beyond it. */
   const nir_loop_info *info = loop->info;
   if (!info->limiting_terminator)
      return info->guessed_trip_count ? nir_loop_control_dont_unroll : nir_loop_control_none;
   if (info->max_trip_count <= 1)
      return nir_loop_control_none;

   const uint64_t weight = unrolled_weight(loop);
   const nir_intrinsic_instr *hint = find_hint(loop);
   const unsigned count = hint ? nir_src_as_uint(hint->src[0]) : 0;
   if (count == TREFOIL_DONT_UNROLL)
      return nir_loop_control_dont_unroll;

   const bool is_partial = count != 0 && count < info->max_trip_count;
   if (hint && !is_partial && weight <= MAX_HINTED_WEIGHT)
      return nir_loop_control_unroll;
   if (indexes_private_array(loop)) {
      /* The rounds of a hash outnumber the iterations that drivers unroll. */
      const bool is_worth_it = info->exact_trip_count_known && info->max_trip_count <= 128 &&
                               weight <= MAX_INDEXING_WEIGHT && only_computes(loop);
      return is_worth_it && !is_partial ? nir_loop_control_unroll : nir_loop_control_none;
   }
   return !is_partial && weight <= MAX_WEIGHT ? nir_loop_control_none
                                              : nir_loop_control_dont_unroll;
}

bool
trefoil_unroll_loops(nir_shader *nir)
{
   nir_foreach_function_impl(impl, nir) {
      nir_metadata_require(impl, nir_metadata_loop_analysis, nir->options->force_indirect_unrolling,
                           (int)nir->options->force_indirect_unrolling_sampler);
      nir_foreach_block(block, impl) {
         nir_loop *loop = loop_headed_by(block);
         if (loop)
            loop->control = choose_control(loop);
      }
   }

   const bool progress = trefoil_opt_loop_unroll(nir);
   nir_foreach_function_impl(impl, nir) {
      nir_foreach_block(block, impl) {
         nir_loop *loop = loop_headed_by(block);
         if (loop)
            loop->control = nir_loop_control_none;

         /* A loop that is unrolled leaves copies of its hint. */
         if (!(impl->valid_metadata & nir_metadata_loop_analysis))
            remove_hints(block, loop ? find_hint(loop) : NULL);
      }
   }
   return progress;
}

bool
trefoil_remove_unroll_hints(nir_shader *nir)
{
   bool progress = false;
   nir_foreach_function_impl(impl, nir) {
      bool removed = false;
      nir_foreach_block(block, impl) {
         nir_loop *loop = loop_headed_by(block);
         const nir_intrinsic_instr *hint = loop ? find_hint(loop) : NULL;
         if (hint && nir_src_as_uint(hint->src[0]) == TREFOIL_DONT_UNROLL)
            loop->control = nir_loop_control_dont_unroll;
         removed |= remove_hints(block, NULL);
      }
      progress |= nir_progress(removed, impl, nir_metadata_control_flow);
   }
   return progress;
}
