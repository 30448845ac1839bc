/* For nir_opt_if and nir_opt_loop_unroll, in Mesa 26.1, on every driver.
 *
 * The first treats a deref like any other value, and leaves loads and stores with an address that
 * is not a deref. Within `if (p == NULL)` it replaces p by zero, and when it peels the start of a
 * loop it puts the sources of phis in registers. The second leaves a later phi an undefined value
 * in place of a deref from within the loop. So while they run, comparisons and phis use moves.
 */

#include "passes.h"

static bool
takes_value(const nir_instr *user)
{
   if (user->type != nir_instr_type_alu)
      return user->type == nir_instr_type_phi;
   const nir_op op = nir_instr_as_alu(user)->op;
   return op == nir_op_ieq || op == nir_op_ine;
}

static bool
move_deref(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *deref = trefoil_as_deref(instr);
   if (!deref)
      return false;

   b->cursor = nir_after_instr(instr);
   nir_def *copy = NULL;
   nir_foreach_use_safe(use, &deref->def) {
      if (takes_value(nir_src_use_instr(use))) {
         copy = copy ? copy : nir_mov(b, &deref->def);
         nir_src_rewrite(use, copy);
      }
   }
   return copy != NULL;
}

bool
trefoil_opt_if(nir_shader *nir)
{
   const bool moved = nir_shader_instructions_pass(nir, move_deref, nir_metadata_control_flow, NULL);
   const bool progress = nir_opt_if(nir, nir_opt_if_optimize_phi_true_false);
   if (moved)
      nir_opt_copy_prop(nir);
   return progress;
}

bool
trefoil_opt_loop_unroll(nir_shader *nir)
{
   const bool moved = nir_shader_instructions_pass(nir, move_deref, nir_metadata_control_flow, NULL);
   const bool progress = nir_opt_loop_unroll(nir);
   if (moved)
      nir_opt_copy_prop(nir);
   return progress;
}
