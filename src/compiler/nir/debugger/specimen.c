/* Making a specimen, and running the interpreter over it. */

#include "machine.h"
#include "pipe/p_screen.h"
#include "emulate/emulate.h"

/* Instructions times invocations: about ten seconds' worth. */
#define MAX_STEPS 200000000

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

static enum trefoil_role
role_of(nir_instr *instr)
{
   if (instr->type == nir_instr_type_intrinsic &&
       !(nir_intrinsic_infos[nir_instr_as_intrinsic(instr)->intrinsic].flags &
         NIR_INTRINSIC_CAN_ELIMINATE))
      return TREFOIL_ROLE_EFFECT;

   nir_def *def = nir_instr_def(instr);
   if (!def || instr->type == nir_instr_type_load_const || instr->type == nir_instr_type_deref)
      return TREFOIL_ROLE_OTHER;
   return nir_def_used_by_if(def) ? TREFOIL_ROLE_CONDITION : TREFOIL_ROLE_VALUE;
}

/* None of these makes one opcode of another. They are called directly, out of reach of NIR_SKIP. */
static void
clean_up(nir_shader *nir)
{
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
}

void
trefoil_specimen_prepare(struct specimen *specimen)
{
   struct trefoil_specimen *base = &specimen->base;
   ralloc_steal(specimen, base->nir);
   clean_up(base->nir);
   nir_index_ssa_defs(nir_shader_get_entrypoint(base->nir));

   specimen->instrs = trefoil_list_instrs(base->nir, &base->num_instrs);
   enum trefoil_role *roles = ralloc_array(specimen, enum trefoil_role, base->num_instrs);
   for (unsigned i = 0; i < base->num_instrs; i++)
      roles[i] = role_of(specimen->instrs[i]);
   base->roles = roles;
   base->suspect = -1;
}

struct trefoil_specimen *
trefoil_specimen_create(nir_shader *nir, const struct trefoil_target *target,
                        const struct trefoil_launch *launch)
{
   nir_foreach_function(function, nir)
      function->should_inline = true;
   nir_inline_functions(nir);
   nir_remove_non_entrypoints(nir);
   nir_foreach_function_temp_variable(var, nir_shader_get_entrypoint(nir)) {
      var->data.driver_location = nir->scratch_size;
      nir->scratch_size += 4 * glsl_get_component_slots(var->type);
   }
   if (target->lower & TREFOIL_LOWER_GLOBAL)
      trefoil_add_shader_buffer(nir);

   struct specimen *specimen = rzalloc(NULL, struct specimen);
   specimen->base.nir = nir;
   specimen->base.launch = *launch;
   specimen->target = *target;
   specimen->max_steps = MAX_STEPS;
   trefoil_specimen_prepare(specimen);
   return &specimen->base;
}

nir_shader *
trefoil_nir_blank(const struct trefoil_target *target)
{
   nir_shader *nir = nir_builder_init_simple_shader(
      MESA_SHADER_COMPUTE, target->screen->nir_options[MESA_SHADER_COMPUTE], "blank").shader;
   trefoil_nir_finalize(nir, target);
   return nir;
}

static struct machine *
create_machine(struct specimen *specimen)
{
   const struct trefoil_specimen *base = &specimen->base;
   struct machine *machine = rzalloc(specimen, struct machine);
   machine->specimen = specimen;
   machine->num_lanes = volume(base->launch.block);
   machine->regions =
      rzalloc_array(machine, struct region, base->launch.num_buffers + NUM_OTHER_REGIONS);
   machine->values = ralloc_array(machine, nir_const_value *, base->num_instrs);
   for (unsigned i = 0; i < base->num_instrs; i++) {
      const nir_def *def = nir_instr_def(specimen->instrs[i]);
      const unsigned copies = specimen->instrs[i]->type == nir_instr_type_phi ? 2 : 1;
      if (def) {
         machine->values[def->index] = rzalloc_array(
            machine, nir_const_value, copies * machine->num_lanes * def->num_components);
      }
   }
   return machine;
}

/* Each run keeps what earlier ones have learnt about races. */
static struct machine *
run(struct specimen *specimen, const void *trace)
{
   if (!specimen->machine)
      specimen->machine = create_machine(specimen);

   struct machine *machine = specimen->machine;
   machine->verdict = TREFOIL_VERDICT_RIGHT;
   machine->must_repeat = false;
   machine->trace = trace;
   machine->steps = 0;
   specimen->base.suspect = -1;
   specimen->base.finding = NULL;

   const struct trefoil_launch *launch = &specimen->base.launch;
   const uint64_t invocations =
      (uint64_t)launch->grid[0] * launch->grid[1] * launch->grid[2] * machine->num_lanes;
   if (machine->num_lanes > MAX_LANES || invocations > launch->workspace_size / 1024)
      trefoil_report(machine, TREFOIL_VERDICT_NONE, NULL, 0, "it has too many invocations");
   else
      trefoil_interpret(machine);
   return machine;
}

enum trefoil_verdict
trefoil_specimen_rehearse(struct trefoil_specimen *base)
{
   struct specimen *specimen = (struct specimen *)base;
   specimen->is_sparse = false;
   const struct machine *machine = run(specimen, NULL);
   /* A wrong guess may have led it out of bounds. */
   return machine->has_guessed && base->suspect >= 0 ? TREFOIL_VERDICT_RIGHT : machine->verdict;
}

enum trefoil_verdict
trefoil_specimen_judge(struct trefoil_specimen *base, const void *trace,
                       const uint8_t *const *results)
{
   struct machine *machine;
   do {
      machine = run((struct specimen *)base, trace);
   } while (machine->must_repeat);

   trefoil_compare_memory(machine, results);
   machine->trace = NULL;
   return machine->verdict;
}
