/* Making a test case of a kernel. */

#include "test_case.h"
#include "emulate/emulate.h"
#include "pipe/p_screen.h"

nir_instr **
trefoil_list_instrs(nir_shader *nir, unsigned *count)
{
   struct util_dynarray instrs;
   util_dynarray_init(&instrs, nir);
   nir_foreach_block(block, nir_shader_get_entrypoint(nir)) {
      nir_foreach_instr(instr, block)
         util_dynarray_append(&instrs, instr);
   }
   *count = util_dynarray_num_elements(&instrs, nir_instr *);
   return instrs.data;
}

/* None of these makes one opcode of another. They are called directly, out of reach of NIR_SKIP. */
void
trefoil_clean_up_test_case(struct trefoil_test_case *test)
{
   nir_shader *nir = test->nir;
   bool progress;
   do {
      progress = nir_lower_undef_to_zero(nir, NULL);
      progress |= nir_opt_copy_prop(nir);
      progress |= nir_opt_remove_phis(nir);
      progress |= nir_opt_constant_folding(nir);
      progress |= nir_opt_dce(nir);
      progress |= nir_opt_dead_cf(nir);
      progress |= nir_opt_cse(nir);
   } while (progress);
   nir_validate_shader(nir, "after an edit");
   nir_index_ssa_defs(nir_shader_get_entrypoint(nir));
   nir_index_blocks(nir_shader_get_entrypoint(nir));
}

struct trefoil_test_case *
trefoil_test_case_create(const struct trefoil_test_case *description)
{
   struct trefoil_test_case *test = ralloc_memdup(NULL, description, sizeof(*test));
   nir_shader *nir = test->nir;
   ralloc_steal(test, nir);

   nir_foreach_function(function, nir)
      function->should_inline = true;
   nir_inline_functions(nir);
   nir_remove_non_entrypoints(nir);

   /* Arrays that are still variables get places in private memory, for the interpreter. */
   nir_foreach_function_temp_variable(var, nir_shader_get_entrypoint(nir)) {
      var->data.driver_location = nir->scratch_size;
      nir->scratch_size += 4 * glsl_get_component_slots(var->type);
   }
   if (test->target.lower & TREFOIL_LOWER_GLOBAL)
      trefoil_add_shader_buffer(nir);

   trefoil_clean_up_test_case(test);
   return test;
}

nir_shader *
trefoil_nir_blank(const struct trefoil_target *target)
{
   nir_shader *nir = nir_builder_init_simple_shader(
      MESA_SHADER_COMPUTE, target->screen->nir_options[MESA_SHADER_COMPUTE], "blank").shader;
   trefoil_nir_finalize(nir, target);
   return nir;
}
