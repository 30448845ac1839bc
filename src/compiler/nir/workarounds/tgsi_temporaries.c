/* For nir_to_tgsi, up to Mesa 26.2 at least.
 *
 * It gives each SSA value a temporary before it allocates registers, and TGSI's indices have 16 bits
 * and a sign. A value that is stored straight to a NIR register takes that register's temporary, so
 * a few registers can stand for all the values that stay within their block.
 */

#include "passes.h"

/* This leaves room for what the driver's own lowering adds. */
#define MANY_VALUES 12000

/* The registers that hold no live value, for 32 and for 64 bits. */
struct pool {
   struct util_dynarray spare[2];
   /* By a value's index: its register, and how many of its uses are still to come. */
   nir_def **registers;
   unsigned *uses;
   unsigned num_values;
};

static bool
is_poolable(nir_instr *instr)
{
   if (instr->type != nir_instr_type_alu)
      return false;

   nir_def *value = nir_instr_def(instr);
   if (value->num_components != 1 || value->bit_size < 32 || nir_def_is_unused(value))
      return false;
   nir_foreach_use_including_if(use, value) {
      if (nir_src_is_if(use) || nir_src_use_instr(use)->type != nir_instr_type_alu ||
          nir_src_use_instr(use)->block != instr->block)
         return false;
   }
   return true;
}

static void
load_sources(nir_builder *b, nir_alu_instr *alu, struct pool *pool)
{
   b->cursor = nir_before_instr(&alu->instr);
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
      const nir_def *value = alu->src[i].src.ssa;
      nir_def *reg = value->index < pool->num_values ? pool->registers[value->index] : NULL;
      if (!reg)
         continue;
      nir_src_rewrite(&alu->src[i].src, nir_load_reg(b, reg));
      if (--pool->uses[value->index] == 0)
         util_dynarray_append(&pool->spare[value->bit_size == 64], reg);
   }
}

static nir_def *
take_register(nir_builder *b, struct pool *pool, unsigned bit_size)
{
   struct util_dynarray *spare = &pool->spare[bit_size == 64];
   return spare->size ? util_dynarray_pop(spare, nir_def *) : nir_decl_reg(b, 1, bit_size, 0);
}

static bool
pool_value(nir_builder *b, nir_alu_instr *alu, void *data)
{
   struct pool *pool = data;
   nir_def *value = &alu->def;

   /* The result takes its register first, since a double's instruction may be several in TGSI. */
   if (is_poolable(&alu->instr)) {
      pool->uses[value->index] = list_length(&value->uses);
      pool->registers[value->index] = take_register(b, pool, value->bit_size);
      b->cursor = nir_after_instr(&alu->instr);
      nir_store_reg(b, value, pool->registers[value->index]);
   }
   load_sources(b, alu, pool);
   return true;
}

bool
trefoil_reuse_temporaries(nir_shader *nir)
{
   nir_function_impl *impl = nir_shader_get_entrypoint(nir);
   nir_index_ssa_defs(impl);
   if (impl->ssa_alloc < MANY_VALUES)
      return false;

   void *memory = ralloc_context(NULL);
   struct pool pool = {
      .registers = rzalloc_array(memory, nir_def *, impl->ssa_alloc),
      .uses = rzalloc_array(memory, unsigned, impl->ssa_alloc),
      .num_values = impl->ssa_alloc,
   };
   for (unsigned i = 0; i < ARRAY_SIZE(pool.spare); i++)
      util_dynarray_init(&pool.spare[i], memory);
   const bool progress = nir_shader_alu_pass(nir, pool_value, nir_metadata_control_flow, &pool);
   ralloc_free(memory);
   return progress;
}
