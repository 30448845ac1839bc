/* For nir_opt_algebraic, in Mesa 26.1 at least, on every driver.
 *
 * Three of its rules change a result that has to be exact. Drivers run it too, and so what those
 * rules look for is hidden for good.
 */

#include "passes.h"

#define MAX_DEPTH 5

static void
hide_source(nir_builder *b, nir_alu_instr *alu, unsigned index)
{
   b->cursor = nir_before_instr(&alu->instr);
   nir_src_rewrite(&alu->src[index].src, trefoil_hide_value(b, alu->src[index].src.ssa));
}

/* fmax(x, -0) -> fmax(x, 0). Either of two zeros may be the maximum, but x need not be a zero. */
static bool
hide_negative_zero(nir_builder *b, nir_alu_instr *alu)
{
   bool progress = false;
   for (unsigned i = 0; i < 2; i++) {
      const nir_alu_src *source = &alu->src[i];
      for (unsigned c = 0; nir_src_is_const(source->src) && c < alu->def.num_components; c++) {
         if (nir_src_comp_as_uint(source->src, source->swizzle[c]) ==
             BITFIELD64_BIT(alu->def.bit_size - 1)) {
            hide_source(b, alu, i);
            progress = true;
         }
      }
   }
   return progress;
}

static bool
comes_from_root(const nir_alu_instr *alu, unsigned depth)
{
   for (unsigned i = 0; depth < MAX_DEPTH && i < nir_op_infos[alu->op].num_inputs; i++) {
      const nir_alu_instr *source = nir_src_as_alu(alu->src[i].src);
      if (source && source->op != nir_op_ior &&
          (source->op == nir_op_fsqrt || source->op == nir_op_frsq ||
           comes_from_root(source, depth + 1)))
         return true;
   }
   return false;
}

/* fabs(sqrt(x)) -> sqrt(x), although the root of -0 is -0. */
static bool
hide_root(nir_builder *b, nir_alu_instr *alu)
{
   if (!comes_from_root(alu, 0))
      return false;
   hide_source(b, alu, 0);
   return true;
}

/* x + (y - (x - floor(x))) -> y + floor(x). `sums` counts those from the outermost to `alu`. */
static bool
hide_floor_of(nir_builder *b, const nir_def *x, nir_alu_instr *alu, unsigned sums, unsigned depth)
{
   bool progress = false;
   for (unsigned i = 0; depth < MAX_DEPTH && i < nir_op_infos[alu->op].num_inputs; i++) {
      nir_alu_instr *source = nir_src_as_alu(alu->src[i].src);
      const nir_op op = source ? source->op : nir_num_opcodes;
      if (op == nir_op_fadd || op == nir_op_fsub || op == nir_op_fneg) {
         progress |= hide_floor_of(b, x, source, sums + (op != nir_op_fneg), depth + 1);
      } else if (((op == nir_op_ffloor && sums >= 3) || (op == nir_op_ffract && sums >= 2)) &&
                 source->src[0].src.ssa == x) {
         hide_source(b, alu, i);
         progress = true;
      }
   }
   return progress;
}

static bool
hide(nir_builder *b, nir_alu_instr *alu, void *data)
{
   switch (alu->op) {
   case nir_op_fmin:
   case nir_op_fmax:
      return hide_negative_zero(b, alu);
   case nir_op_fabs:
      return hide_root(b, alu);
   case nir_op_fadd:
   case nir_op_fsub:
      return hide_floor_of(b, alu->src[0].src.ssa, alu, 1, 0) ||
             hide_floor_of(b, alu->src[1].src.ssa, alu, 1, 0);
   default:
      return false;
   }
}

bool
trefoil_hide_from_inexact_rules(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, hide, nir_metadata_control_flow, NULL);
}
