/* Gives the constant variables of spirv/tables.rs their initialisers back.
 *
 * A nir_constant is as large for one char as for a vector of 128 bytes. So each of these variables
 * becomes an array of such vectors, and is cast to its own type where it is used.
 */

#include "compiler/spirv/spirv.h"
#include "passes.h"
#include "util/hash_table.h"

#define HEADER_WORDS 5
#define ROW_SIZE     (16 * sizeof(uint64_t))

static void
make_array_of_rows(nir_shader *nir, nir_variable *var)
{
   unsigned size, align;
   trefoil_explicit_type(var->type, &size, &align);
   const unsigned num_rows = DIV_ROUND_UP(size, ROW_SIZE);
   var->type = glsl_array_type(glsl_vector_type(GLSL_TYPE_UINT64, 16), num_rows, 0);

   nir_constant *rows = rzalloc(nir, nir_constant);
   nir_constant *zeros = rzalloc(rows, nir_constant);
   rows->num_elements = num_rows;
   rows->elements = ralloc_array(rows, nir_constant *, num_rows);
   for (unsigned i = 0; i < num_rows; i++)
      rows->elements[i] = zeros;
   var->constant_initializer = rows;
}

static void
fill_rows(nir_constant *rows, uint32_t offset, const void *bytes, size_t size)
{
   const unsigned first = offset / ROW_SIZE;
   for (unsigned i = 0; i < size / ROW_SIZE && first + i < rows->num_elements; i++) {
      nir_constant *row = rzalloc(rows, nir_constant);
      STATIC_ASSERT(sizeof(row->values) == ROW_SIZE);
      memcpy(row->values, (const char *)bytes + i * ROW_SIZE, ROW_SIZE);
      rows->elements[first + i] = row;
   }
}

static bool
cast_to_old_type(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *old = trefoil_as_deref(instr);
   if (!old || old->deref_type != nir_deref_type_var || old->type == old->var->type)
      return false;

   b->cursor = nir_before_instr(instr);
   nir_deref_instr *rows = nir_build_deref_var(b, old->var);
   nir_def_replace(&old->def, &nir_build_deref_cast(b, &rows->def, old->modes, old->type, 0)->def);
   return true;
}

bool
trefoil_unpack_tables(nir_shader *nir, const struct clc_binary *spirv)
{
   struct hash_table_u64 *tables = _mesa_hash_table_u64_create(NULL);
   bool found = false;
   nir_foreach_variable_with_modes(var, nir, nir_var_mem_constant) {
      unsigned id;
      if (var->name && sscanf(var->name, TREFOIL_NAME_TABLE "%u", &id) == 1) {
         make_array_of_rows(nir, var);
         _mesa_hash_table_u64_insert(tables, id, var->constant_initializer);
         found = true;
      }
   }

   const uint32_t *end = (const uint32_t *)spirv->data + spirv->size / 4;
   for (const uint32_t *w = (const uint32_t *)spirv->data + HEADER_WORDS; found && w < end;
        w += w[0] >> SpvWordCountShift) {
      const unsigned count = w[0] >> SpvWordCountShift;
      if ((w[0] & SpvOpCodeMask) != SpvOpDecorate || count < 4 || w[2] != SpvDecorationUserSemantic)
         continue;
      nir_constant *rows = _mesa_hash_table_u64_search(tables, w[1]);
      if (rows)
         fill_rows(rows, w[3], &w[4], (count - 4) * sizeof(*w));
   }
   _mesa_hash_table_u64_destroy(tables);

   if (found)
      nir_shader_instructions_pass(nir, cast_to_old_type, nir_metadata_control_flow, NULL);
   return found;
}
