/* For libclc 15, on a big-endian host.
 *
 * It keeps the bits of pi in a table of bytes, and reads them through a cast as little-endian
 * dwords. Here such a read takes its dwords from a table of dwords, which has no byte order. Every
 * host gets this, so that the usual tests cover it.
 */

#include "passes.h"

/* A table whose element i is the little-endian dword that starts at byte i of `bytes`. */
static nir_variable *
create_dword_table(nir_shader *libclc, const nir_variable *bytes)
{
   const nir_constant *from = bytes->constant_initializer;
   nir_variable *table = nir_variable_create(
      libclc, nir_var_mem_constant, glsl_array_type(glsl_uint_type(), from->num_elements, 0),
      bytes->name);
   nir_constant *to = rzalloc(libclc, nir_constant);
   to->num_elements = from->num_elements;
   to->elements = ralloc_array(libclc, nir_constant *, to->num_elements);
   for (unsigned i = 0; i < to->num_elements; i++) {
      to->elements[i] = rzalloc(libclc, nir_constant);
      for (unsigned byte = 0; byte < 4 && i + byte < from->num_elements; byte++)
         to->elements[i]->values[0].u32 |= (uint32_t)from->elements[i + byte]->values[0].u8 << 8 * byte;
   }
   table->constant_initializer = to;
   return table;
}

/* Lowers a load of the form *(uintn *)&bytes[index]. */
static bool
load_from_dwords(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_load_deref || intr->def.bit_size != 32)
      return false;

   nir_deref_instr *cast = nir_src_as_deref(intr->src[0]);
   nir_deref_instr *byte = nir_deref_instr_parent(cast);
   if (cast->deref_type != nir_deref_type_cast || !byte || byte->deref_type != nir_deref_type_array ||
       byte->type != glsl_uint8_t_type())
      return false;

   const nir_deref_instr *bytes = nir_deref_instr_parent(byte);
   if (bytes->deref_type != nir_deref_type_var || !bytes->var->constant_initializer)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   nir_deref_instr *table = nir_build_deref_var(b, create_dword_table(b->shader, bytes->var));
   nir_def *dwords[NIR_MAX_VEC_COMPONENTS];
   for (unsigned i = 0; i < intr->def.num_components; i++) {
      nir_def *index = nir_iadd_imm(b, byte->arr.index.ssa, 4 * i);
      dwords[i] = nir_load_deref(b, nir_build_deref_array(b, table, index));
   }
   nir_def_replace(&intr->def, nir_vec(b, dwords, intr->def.num_components));
   nir_deref_instr_remove_if_unused(cast);
   return true;
}

bool
trefoil_widen_libclc_tables(nir_shader *libclc)
{
   nir_function *reader = nir_shader_get_function_for_name(libclc, "__clc_pibits_tbl");
   return reader && reader->impl &&
          nir_function_intrinsics_pass(reader->impl, load_from_dwords, nir_metadata_control_flow, NULL);
}
