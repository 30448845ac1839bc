/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * It counts a loop's iterations as if the counter could not wrap round, and such a loop may then
 * never end. One that takes small steps to its limit is left alone, so that its loop is unrolled.
 */

#include "passes.h"

/* With a step no larger, a counter takes at least 2^19 iterations to get half way round. */
#define LARGEST_SAFE_STEP 4096

static void
hide(nir_builder *b, nir_src *value)
{
   b->cursor = nir_before_src(value);
   nir_src_rewrite(value, trefoil_hide_with(b, value->ssa, trefoil_zero_hidden_from_nvidia(b)));
}

/* How many operations may lie between a counter and the comparison that ends its loop. */
#define DEEPEST_COUNTER 4

/* The constant by which `next` adds to, multiplies or shifts the counter. */
static nir_alu_src *
step_of(nir_alu_instr *next, nir_def *counter)
{
   if (!next || (next->op != nir_op_iadd && next->op != nir_op_imul && next->op != nir_op_ishl))
      return NULL;
   for (unsigned i = 0; i < 2; i++) {
      if (nir_src_is_const(next->src[i].src) && next->src[!i].src.ssa == counter)
         return &next->src[i];
   }
   return NULL;
}

static bool
may_wrap(int64_t step, int safe_sign)
{
   return CLAMP(step, -1, 1) != safe_sign || step > LARGEST_SAFE_STEP || step < -LARGEST_SAFE_STEP;
}

/* Hides the step of each counter that `value` is made of, unless it is small and has this sign.
 * `user` is the operation by which it reaches the comparison, if there is one.
 */
static bool
hide_steps(nir_builder *b, nir_def *value, nir_alu_instr *user, int safe_sign, unsigned depth)
{
   bool progress = false;
   nir_alu_instr *alu = nir_def_as_alu_or_null(value);
   if (alu && depth < DEEPEST_COUNTER) {
      if (alu->op != nir_op_iadd && alu->op != nir_op_i2i64 && alu->op != nir_op_u2u64)
         safe_sign = 0;
      for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++)
         progress |= hide_steps(b, alu->src[i].src.ssa, alu, safe_sign, depth + 1);
   } else if (nir_def_is_phi(value)) {
      nir_foreach_phi_src(source, nir_def_as_phi(value)) {
         nir_alu_instr *next = nir_src_as_alu(source->src);
         nir_alu_src *step = step_of(next, value);
         if (!step)
            continue;
         /* A counter that is stepped before it is tested may start beyond its limit. */
         const int64_t size = nir_src_comp_as_int(step->src, step->swizzle[0]);
         if (next->op != nir_op_iadd || may_wrap(size, safe_sign) ||
             (next == user && size != safe_sign)) {
            hide(b, &step->src);
            progress = true;
         }
      }
   }
   return progress;
}

static bool
hide_in_condition(nir_builder *b, nir_src condition, bool ends_loop)
{
   nir_alu_instr *alu = nir_src_as_alu(condition);
   int towards_second = ends_loop ? 1 : -1;
   switch (alu ? alu->op : nir_num_opcodes) {
   case nir_op_inot:
      return hide_in_condition(b, alu->src[0].src, !ends_loop);
   case nir_op_iand:
   case nir_op_ior: {
      const bool first = hide_in_condition(b, alu->src[0].src, ends_loop);
      return hide_in_condition(b, alu->src[1].src, ends_loop) || first;
   }
   case nir_op_ige:
   case nir_op_uge:
      break;
   case nir_op_ilt:
   case nir_op_ult:
      towards_second = -towards_second;
      break;
   /* The limit may be on the other side of INT_MIN. No address is. */
   case nir_op_ieq:
   case nir_op_ine:
      if (nir_src_bit_size(alu->src[0].src) == 64)
         return false;
      towards_second = 0;
      break;
   default:
      return false;
   }
   const bool first = hide_steps(b, alu->src[0].src.ssa, NULL, towards_second, 0);
   return hide_steps(b, alu->src[1].src.ssa, NULL, -towards_second, 0) || first;
}

static bool
hide_in_block(nir_builder *b, nir_block *block)
{
   bool progress = false;
   nir_cf_node *parent = block->cf_node.parent;
   if (parent->type == nir_cf_node_if && nir_block_ends_in_break(block)) {
      nir_if *exit = nir_cf_node_as_if(parent);
      progress = hide_in_condition(b, exit->condition, block == nir_if_last_then_block(exit));
   } else if (parent->type == nir_cf_node_loop && nir_cf_node_is_first(&block->cf_node)) {
      /* Bytes and shorts wrap too easily to be worth telling apart. */
      nir_foreach_phi(phi, block) {
         if (phi->def.bit_size != 8 && phi->def.bit_size != 16)
            continue;
         nir_foreach_phi_src(source, phi)
            hide(b, &source->src);
         progress = true;
      }
   }
   return progress;
}

bool
trefoil_hide_wrapping_counters(nir_shader *nir)
{
   bool progress = false;
   nir_foreach_function_impl(impl, nir) {
      nir_builder b = nir_builder_create(impl);
      bool changed = false;
      nir_foreach_block(block, impl)
         changed |= hide_in_block(&b, block);
      progress |= nir_progress(changed, impl, nir_metadata_control_flow);
   }
   return progress;
}
