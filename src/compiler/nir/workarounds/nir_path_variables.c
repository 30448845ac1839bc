/* For nir_lower_goto_ifs, in Mesa 26.1, on every driver.
 *
 * It gives each piece of code that a jump may skip a flag, which it sets only on the way there. So
 * each flag seems to carry a value of its own round every loop, and n arms of `else if` with a
 * `continue` among them get n * n phis that nothing can merge. Clearing the flags lets CSE do so.
 */

#include "passes.h"

static bool
clear_flag(nir_builder *b, nir_intrinsic_instr *load, void *data)
{
   if (load->intrinsic != nir_intrinsic_load_deref)
      return false;
   nir_variable *flag = nir_intrinsic_get_var(load, 0);
   if (!flag || !flag->name || strcmp(flag->name, "path_conditional") != 0 ||
       !glsl_type_is_boolean(flag->type))
      return false;

   /* A flag is read once, and is set earlier in the same iteration. */
   nir_loop *loop = trefoil_innermost_loop(load->instr.block);
   b->cursor = nir_after_phis(loop ? nir_loop_first_block(loop) : nir_start_block(b->impl));
   nir_store_var(b, flag, nir_imm_false(b), 1);
   return true;
}

bool
trefoil_clear_path_variables(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, clear_flag, nir_metadata_control_flow, NULL);
}
