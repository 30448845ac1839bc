/* The driver's copy of a test case, which writes its values to a trace.
 *
 * Each invocation has a run of dwords, to which it adds its values in the order that it gets them.
 */

#include "test_case.h"

/* The number of a place in a box. */
static nir_def *
linearize(nir_builder *b, nir_def *id, const uint32_t size[3])
{
   nir_def *sum = NULL;
   for (unsigned axis = 0, stride = 1; axis < 3; stride *= size[axis++]) {
      if (size[axis] > 1) {
         nir_def *term = nir_imul_imm(b, nir_channel(b, id, axis), stride);
         sum = sum ? nir_iadd(b, sum, term) : term;
      }
   }
   return sum ? sum : nir_imm_int(b, 0);
}

nir_def *
trefoil_build_lane(nir_builder *b, const struct trefoil_test_case *test)
{
   return linearize(b, nir_load_local_invocation_id(b), test->block);
}

static nir_def *
workspace_address(nir_builder *b, const struct trefoil_test_case *test, nir_def *offset,
                  unsigned base)
{
   const uint64_t start = test->workspace_address + base;
   return nir_iadd_imm(b, nir_u2uN(b, offset, test->target.address_bits), start);
}

nir_def *
trefoil_load_workspace(nir_builder *b, const struct trefoil_test_case *test, nir_def *offset,
                       unsigned base, unsigned bit_size)
{
   if (test->target.lower & TREFOIL_LOWER_GLOBAL) {
      return nir_load_ssbo(b, 1, bit_size, nir_imm_int(b, test->workspace_slot),
                           nir_iadd_imm(b, offset, base));
   }
   return nir_load_global(b, 1, bit_size, workspace_address(b, test, offset, base));
}

static void
store_dword(nir_builder *b, const struct trefoil_test_case *test, nir_def *dword, nir_def *offset,
            unsigned base)
{
   if (test->target.lower & TREFOIL_LOWER_GLOBAL) {
      nir_store_ssbo(b, dword, nir_imm_int(b, test->workspace_slot),
                     nir_iadd_imm(b, offset, base));
   } else {
      nir_store_global(b, dword, workspace_address(b, test, offset, base));
   }
}

static void
write_value(nir_builder *b, const struct trefoil_test_case *test, nir_def *def,
            nir_variable *cursor, nir_def *end)
{
   nir_def *offset = nir_load_var(b, cursor);
   unsigned size = 0;
   for (unsigned c = 0; c < def->num_components; c++) {
      nir_def *value = nir_channel(b, def, c);
      nir_def *low = def->bit_size == 64  ? nir_unpack_64_2x32_split_x(b, value)
                     : def->bit_size == 1 ? nir_b2i32(b, value)
                                          : nir_u2u32(b, value);
      store_dword(b, test, low, offset, size);
      size += 4;
      if (def->bit_size == 64) {
         store_dword(b, test, nir_unpack_64_2x32_split_y(b, value), offset, size);
         size += 4;
      }
   }
   nir_store_var(b, cursor, nir_umin(b, nir_iadd_imm(b, offset, size), end), 1);
}

nir_shader *
trefoil_test_case_instrument(const struct trefoil_test_case *test, const bool *is_traced,
                             uint32_t capacity, uint32_t stride)
{
   nir_shader *nir = nir_shader_clone(NULL, test->nir);
   nir_function_impl *impl = nir_shader_get_entrypoint(nir);
   unsigned count;
   nir_instr **instrs = trefoil_list_instrs(nir, &count);

   nir_builder builder = nir_builder_at(nir_before_impl(impl));
   nir_builder *b = &builder;
   nir_def *workgroup = linearize(b, nir_load_workgroup_id(b), test->grid);
   nir_def *invocation = nir_iadd(b, nir_imul_imm(b, workgroup, volume(test->block)),
                                  trefoil_build_lane(b, test));
   nir_def *start = nir_iadd_imm(b, nir_imul_imm(b, invocation, 4 * stride), test->table_size);
   nir_def *end = nir_iadd_imm(b, start, 4 * capacity);
   nir_variable *cursor = nir_local_variable_create(impl, glsl_uint_type(), "cursor");
   nir_store_var(b, cursor, start, 1);

   for (unsigned i = 0; i < count; i++) {
      /* The values of a block's phis are written one after another, behind the last of them. */
      const bool follows_phi = i && instrs[i]->type == nir_instr_type_phi &&
                               nir_instr_prev(instrs[i]) == instrs[i - 1];
      if (!follows_phi)
         b->cursor = nir_after_instr_and_phis(instrs[i]);
      if (is_traced[i])
         write_value(b, test, nir_instr_def(instrs[i]), cursor, end);
   }
   for (unsigned i = 0; i < count; i++) {
      if (instrs[i]->type == nir_instr_type_intrinsic &&
          nir_instr_as_intrinsic(instrs[i])->intrinsic == nir_intrinsic_use)
         nir_instr_remove(instrs[i]);
   }

   nir_progress(true, impl, nir_metadata_none);
   nir_lower_vars_to_ssa(nir);
   nir_opt_copy_prop(nir);
   nir_opt_dce(nir);
   nir_remove_dead_variables(nir, nir_var_function_temp, NULL);
   nir_lower_int64(nir);
   /* Arrays that are still variables were only given places for the interpreter. */
   if (test->target.lower & TREFOIL_LOWER_SCRATCH)
      nir->scratch_size = 0;
   nir_validate_shader(nir, "after trefoil_test_case_instrument");
   trefoil_nir_finalize(nir, &test->target);
   return nir;
}
