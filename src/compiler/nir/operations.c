/* What a shader asks of a back end, for `trefoil requirements`. */

#include "passes.h"

struct shape {
   uint32_t bit_size;
   uint32_t num_components;
};

static void
include(struct shape *shape, const nir_def *def)
{
   shape->bit_size = MAX2(shape->bit_size, def->bit_size);
   shape->num_components = MAX2(shape->num_components, def->num_components);
}

/* A conversion or comparison has its result's size in its name, so its source is what counts. */
static struct shape
alu_shape(const nir_alu_instr *alu)
{
   const bool has_sized_result = nir_alu_type_get_type_size(nir_op_infos[alu->op].output_type);
   return (struct shape){
      .bit_size = has_sized_result ? nir_src_bit_size(alu->src[0].src) : alu->def.bit_size,
      .num_components = alu->def.num_components,
   };
}

static struct shape
intrinsic_shape(const nir_intrinsic_instr *intr)
{
   struct shape shape = {0};
   if (nir_intrinsic_infos[intr->intrinsic].has_dest)
      include(&shape, &intr->def);
   else if (nir_intrinsic_has_write_mask(intr))
      include(&shape, intr->src[intr->intrinsic == nir_intrinsic_store_deref].ssa);
   return shape;
}

static const char *
texop_name(nir_texop op)
{
   switch (op) {
   case nir_texop_txf:
      return "txf";
   case nir_texop_txl:
      return "txl";
   case nir_texop_txs:
      return "txs";
   default:
      return "tex";
   }
}

void
trefoil_nir_visit_operations(nir_shader *nir, trefoil_operation_cb operation, void *data)
{
   nir_foreach_function_impl(impl, nir) {
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            if (instr->type == nir_instr_type_alu) {
               const nir_alu_instr *alu = nir_instr_as_alu(instr);
               const struct shape shape = alu_shape(alu);
               operation(data, "alu", nir_op_infos[alu->op].name, shape.bit_size,
                         shape.num_components);
            } else if (instr->type == nir_instr_type_intrinsic) {
               const nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
               const struct shape shape = intrinsic_shape(intr);
               operation(data, "intrinsic", nir_intrinsic_infos[intr->intrinsic].name,
                         shape.bit_size, shape.num_components);
            } else if (instr->type == nir_instr_type_tex) {
               const nir_tex_instr *tex = nir_instr_as_tex(instr);
               operation(data, "tex", texop_name(tex->op), tex->def.bit_size,
                         tex->def.num_components);
            } else if (instr->type == nir_instr_type_call) {
               operation(data, "call", "call", 0, 0);
            }
         }
      }
   }
}
