/* The interpreter's control flow and arithmetic.
 *
 * All the invocations of a workgroup run in step, under a mask. That is one of the orders that a
 * driver may choose, and barriers and subgroup operations need nothing more.
 */

#include "machine.h"

/* Where the lanes of the innermost loop have jumped to. */
struct jumps {
   struct mask broken;
   struct mask continued;
};

static bool
is_running(const struct machine *machine, const struct mask *active)
{
   return machine->verdict == TREFOIL_VERDICT_RIGHT && !BITSET_IS_EMPTY(active->lanes);
}

static void
add_lanes(struct mask *to, const struct mask *from)
{
   BITSET_OR(to->lanes, to->lanes, from->lanes);
}

static void
run_alu(struct machine *machine, nir_alu_instr *alu)
{
   const nir_op_info *info = &nir_op_infos[alu->op];
   struct operation operation = {
      .op = alu->op,
      .num_components = alu->def.num_components,
      .bit_size = nir_alu_type_get_type_size(info->output_type) ? 32 : alu->def.bit_size,
      .fp_math_ctrl = alu->fp_math_ctrl,
      .float_controls = machine->specimen->base.nir->info.float_controls_execution_mode,
   };
   for (unsigned i = 0; i < info->num_inputs; i++) {
      if (!nir_alu_type_get_type_size(info->input_types[i]))
         operation.bit_size = nir_src_bit_size(alu->src[i].src);
   }

   foreach_lane(lane, &machine->active) {
      for (unsigned i = 0; i < info->num_inputs; i++) {
         const nir_const_value *source = value_of(machine, alu->src[i].src.ssa, lane);
         for (unsigned c = 0; c < nir_ssa_alu_instr_src_components(alu, i); c++)
            operation.sources[i][c] = source[alu->src[i].swizzle[c]];
      }
      struct expectation results[NIR_MAX_VEC_COMPONENTS];
      trefoil_evaluate(&operation, results);
      trefoil_deliver(machine, &alu->def, lane, results);
   }
}

static void
deliver_copy(struct machine *machine, nir_def *def, unsigned lane, const nir_const_value *values)
{
   struct expectation results[NIR_MAX_VEC_COMPONENTS];
   for (unsigned c = 0; c < def->num_components; c++)
      results[c] = EXACTLY(values[c]);
   trefoil_deliver(machine, def, lane, results);
}

/* For what the interpreter knows nothing of, such as a texture. */
static void
trust_driver(struct machine *machine, nir_def *def)
{
   struct expectation results[NIR_MAX_VEC_COMPONENTS];
   for (unsigned c = 0; c < def->num_components; c++)
      results[c] = ANYTHING((nir_const_value){0});
   foreach_lane(lane, &machine->active)
      trefoil_deliver(machine, def, lane, results);
}

/* A deref is an offset in private memory. Only arrays of dwords and images are still variables. */
static void
run_deref(struct machine *machine, nir_deref_instr *deref)
{
   foreach_lane(lane, &machine->active) {
      const uint64_t offset = deref->deref_type == nir_deref_type_var
                                 ? deref->var->data.driver_location
                                 : uint_of(machine, &deref->parent, lane) +
                                      4 * uint_of(machine, &deref->arr.index, lane);
      *value_of(machine, &deref->def, lane) =
         nir_const_value_for_raw_uint(offset, deref->def.bit_size);
   }
}

static void
run_intrinsic(struct machine *machine, nir_intrinsic_instr *intr)
{
   if (intr->intrinsic == nir_intrinsic_barrier) {
      machine->epoch += nir_intrinsic_execution_scope(intr) != SCOPE_NONE;
   } else if (!trefoil_interpret_memory(machine, intr) &&
              !trefoil_interpret_system_value(machine, intr) &&
              !trefoil_interpret_subgroup(machine, intr) &&
              nir_intrinsic_infos[intr->intrinsic].has_dest) {
      trust_driver(machine, &intr->def);
   }
}

/* All are read before any is written, so each phi has room for twice the lanes. */
static void
run_phis(struct machine *machine, nir_block *block)
{
   nir_foreach_phi(phi, block) {
      foreach_lane(lane, &machine->active) {
         const nir_def *source = nir_phi_get_src_from_block(phi, machine->came_from[lane])->src.ssa;
         memcpy(value_of(machine, &phi->def, machine->num_lanes + lane),
                value_of(machine, source, lane), source->num_components * sizeof(nir_const_value));
      }
   }
   nir_foreach_phi(phi, block) {
      foreach_lane(lane, &machine->active) {
         deliver_copy(machine, &phi->def, lane,
                      value_of(machine, &phi->def, machine->num_lanes + lane));
      }
   }
}

static void
run_block(struct machine *machine, nir_block *block, struct mask *active, struct jumps *jumps)
{
   machine->active = *active;
   run_phis(machine, block);
   foreach_lane(lane, active)
      machine->came_from[lane] = block;

   nir_foreach_instr(instr, block) {
      if (machine->verdict != TREFOIL_VERDICT_RIGHT)
         return;
      machine->steps += machine->num_lanes;

      switch (instr->type) {
      case nir_instr_type_alu:
         run_alu(machine, nir_instr_as_alu(instr));
         break;
      case nir_instr_type_load_const:
         foreach_lane(lane, active) {
            const nir_const_value *value = nir_instr_as_load_const(instr)->value;
            deliver_copy(machine, nir_instr_def(instr), lane, value);
         }
         break;
      case nir_instr_type_deref:
         run_deref(machine, nir_instr_as_deref(instr));
         break;
      case nir_instr_type_intrinsic:
         run_intrinsic(machine, nir_instr_as_intrinsic(instr));
         break;
      case nir_instr_type_tex:
         trust_driver(machine, nir_instr_def(instr));
         break;
      case nir_instr_type_jump:
         if (nir_instr_as_jump(instr)->type == nir_jump_break)
            add_lanes(&jumps->broken, active);
         if (nir_instr_as_jump(instr)->type == nir_jump_continue)
            add_lanes(&jumps->continued, active);
         *active = (struct mask){0};
         break;
      default:
         break;
      }
   }
}

static void run_list(struct machine *machine, struct exec_list *list, struct mask *active,
                     struct jumps *jumps);

static void
run_if(struct machine *machine, nir_if *branch, struct mask *active, struct jumps *jumps)
{
   struct mask taken = {0};
   foreach_lane(lane, active) {
      if (uint_of(machine, &branch->condition, lane))
         BITSET_SET(taken.lanes, lane);
   }
   BITSET_ANDNOT(active->lanes, active->lanes, taken.lanes);
   run_list(machine, &branch->then_list, &taken, jumps);
   run_list(machine, &branch->else_list, active, jumps);
   add_lanes(active, &taken);
}

static void
run_loop(struct machine *machine, nir_loop *loop, struct mask *active)
{
   struct jumps jumps = {0};
   while (is_running(machine, active)) {
      run_list(machine, &loop->body, active, &jumps);
      add_lanes(active, &jumps.continued);
      jumps.continued = (struct mask){0};

      machine->steps += machine->num_lanes;
      if (machine->steps > machine->specimen->max_steps)
         trefoil_report(machine, TREFOIL_VERDICT_NONE, NULL, 0, "it runs too long to interpret");
   }
   *active = jumps.broken;
}

/* Leaves in `active` the lanes that reach the end. */
static void
run_list(struct machine *machine, struct exec_list *list, struct mask *active, struct jumps *jumps)
{
   foreach_list_typed(nir_cf_node, node, node, list) {
      if (!is_running(machine, active))
         return;
      if (node->type == nir_cf_node_block)
         run_block(machine, nir_cf_node_as_block(node), active, jumps);
      else if (node->type == nir_cf_node_if)
         run_if(machine, nir_cf_node_as_if(node), active, jumps);
      else
         run_loop(machine, nir_cf_node_as_loop(node), active);
   }
}

void
trefoil_interpret(struct machine *machine)
{
   const struct trefoil_specimen *specimen = &machine->specimen->base;
   const uint32_t *grid = specimen->launch.grid;
   trefoil_reset_memory(machine, false);

   for (unsigned i = 0; i < volume(grid) && machine->verdict == TREFOIL_VERDICT_RIGHT; i++) {
      machine->workgroup[0] = i % grid[0];
      machine->workgroup[1] = i / grid[0] % grid[1];
      machine->workgroup[2] = i / grid[0] / grid[1];
      machine->first_invocation = i * machine->num_lanes;
      machine->first_epoch = ++machine->epoch;
      memset(machine->traced, 0, sizeof(machine->traced));
      trefoil_reset_memory(machine, true);

      struct mask active = {0};
      BITSET_SET_COUNT(active.lanes, 0, machine->num_lanes);
      run_list(machine, &nir_shader_get_entrypoint(specimen->nir)->body, &active, NULL);
   }
}
