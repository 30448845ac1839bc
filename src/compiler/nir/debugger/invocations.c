/* The interpreter's ids and subgroup operations. A subgroup is a run of lanes. */

#include "machine.h"

static bool
system_value(const struct machine *machine, nir_intrinsic_op op, unsigned lane, unsigned component,
             uint64_t *value)
{
   const struct trefoil_launch *launch = &machine->specimen->base.launch;
   const uint32_t *block = launch->block;
   const unsigned id[3] = {lane % block[0], lane / block[0] % block[1], lane / block[0] / block[1]};
   switch (op) {
   case nir_intrinsic_load_local_invocation_id:
      *value = id[component];
      return true;
   case nir_intrinsic_load_local_invocation_index:
      *value = lane;
      return true;
   case nir_intrinsic_load_workgroup_id:
      *value = machine->workgroup[component];
      return true;
   case nir_intrinsic_load_workgroup_size:
      *value = block[component];
      return true;
   case nir_intrinsic_load_num_workgroups:
      *value = launch->grid[component];
      return true;
   case nir_intrinsic_load_subgroup_size:
      *value = launch->subgroup_size;
      return true;
   case nir_intrinsic_load_subgroup_id:
      *value = lane / launch->subgroup_size;
      return true;
   case nir_intrinsic_load_subgroup_invocation:
      *value = lane % launch->subgroup_size;
      return true;
   case nir_intrinsic_load_num_subgroups:
      *value = DIV_ROUND_UP(machine->num_lanes, launch->subgroup_size);
      return true;
   default:
      return false;
   }
}

bool
trefoil_interpret_system_value(struct machine *machine, nir_intrinsic_instr *intr)
{
   uint64_t value;
   if (!system_value(machine, intr->intrinsic, 0, 0, &value))
      return false;

   foreach_lane(lane, &machine->active) {
      struct expectation results[3];
      for (unsigned c = 0; c < intr->def.num_components; c++) {
         system_value(machine, intr->intrinsic, lane, c, &value);
         results[c] = EXACTLY(nir_const_value_for_raw_uint(value, intr->def.bit_size));
      }
      trefoil_deliver(machine, &intr->def, lane, results);
   }
   return true;
}

static bool
is_active(const struct machine *machine, uint64_t lane)
{
   return lane < machine->num_lanes && BITSET_TEST(machine->active.lanes, lane);
}

/* Combines the first source over the active lanes from `start` up to `end`. */
static struct expectation
combine(struct machine *machine, nir_intrinsic_instr *intr, nir_op op, unsigned start, unsigned end,
        unsigned component)
{
   const unsigned bit_size = intr->def.bit_size;
   struct expectation total = EXACTLY(nir_alu_binop_identity(op, bit_size));
   /* Floats may be combined in any order. */
   if (nir_alu_type_get_base_type(nir_op_infos[op].output_type) == nir_type_float)
      return ANYTHING(total.value);

   for (unsigned lane = start; lane < end; lane++) {
      if (!is_active(machine, lane))
         continue;
      struct operation operation = {.op = op, .num_components = 1, .bit_size = bit_size};
      operation.sources[0][0] = total.value;
      operation.sources[1][0] = value_of(machine, intr->src[0].ssa, lane)[component];
      trefoil_evaluate(&operation, &total);
   }
   return total;
}

static struct expectation
ballot(struct machine *machine, nir_intrinsic_instr *intr, unsigned first, unsigned component)
{
   const unsigned size = machine->specimen->base.launch.subgroup_size;
   const unsigned skipped = component * intr->def.bit_size;
   uint64_t bits = 0;
   for (unsigned i = skipped; i < MIN2(size, skipped + intr->def.bit_size); i++) {
      if (is_active(machine, first + i))
         bits |= uint_of(machine, &intr->src[0], first + i) << (i - skipped);
   }
   return EXACTLY(nir_const_value_for_raw_uint(bits, intr->def.bit_size));
}

/* The first source, as the invocation of this index in the subgroup has it. */
static struct expectation
read_from(struct machine *machine, nir_intrinsic_instr *intr, unsigned first, uint64_t index,
          unsigned component)
{
   if (index >= machine->specimen->base.launch.subgroup_size || !is_active(machine, first + index))
      return ANYTHING((nir_const_value){0});
   return EXACTLY(value_of(machine, intr->src[0].ssa, first + index)[component]);
}

static bool
subgroup_value(struct machine *machine, nir_intrinsic_instr *intr, unsigned lane, unsigned c,
               struct expectation *out)
{
   const unsigned size = machine->specimen->base.launch.subgroup_size;
   const unsigned first = lane - lane % size;
   unsigned first_active = first;
   while (!is_active(machine, first_active))
      first_active++;

   switch (intr->intrinsic) {
   case nir_intrinsic_reduce: {
      const unsigned cluster = nir_intrinsic_cluster_size(intr);
      const unsigned count = cluster ? MIN2(cluster, size) : size;
      const unsigned start = lane - lane % count;
      *out = combine(machine, intr, nir_intrinsic_reduction_op(intr), start, start + count, c);
      return true;
   }
   case nir_intrinsic_inclusive_scan:
      *out = combine(machine, intr, nir_intrinsic_reduction_op(intr), first, lane + 1, c);
      return true;
   case nir_intrinsic_exclusive_scan:
      *out = combine(machine, intr, nir_intrinsic_reduction_op(intr), first, lane, c);
      return true;
   case nir_intrinsic_vote_any:
      *out = combine(machine, intr, nir_op_ior, first, first + size, c);
      return true;
   case nir_intrinsic_vote_all:
      *out = combine(machine, intr, nir_op_iand, first, first + size, c);
      return true;
   case nir_intrinsic_ballot:
      *out = ballot(machine, intr, first, c);
      return true;
   case nir_intrinsic_elect:
      *out = EXACTLY(nir_const_value_for_bool(lane == first_active, intr->def.bit_size));
      return true;
   case nir_intrinsic_read_first_invocation:
      *out = read_from(machine, intr, first, first_active - first, c);
      return true;
   case nir_intrinsic_read_invocation:
   case nir_intrinsic_shuffle:
      *out = read_from(machine, intr, first, uint_of(machine, &intr->src[1], lane), c);
      return true;
   case nir_intrinsic_shuffle_xor:
      *out =
         read_from(machine, intr, first, lane % size ^ uint_of(machine, &intr->src[1], lane), c);
      return true;
   case nir_intrinsic_shuffle_up:
      *out =
         read_from(machine, intr, first, lane % size - uint_of(machine, &intr->src[1], lane), c);
      return true;
   case nir_intrinsic_shuffle_down:
      *out =
         read_from(machine, intr, first, lane % size + uint_of(machine, &intr->src[1], lane), c);
      return true;
   default:
      return false;
   }
}

bool
trefoil_interpret_subgroup(struct machine *machine, nir_intrinsic_instr *intr)
{
   if (!nir_intrinsic_infos[intr->intrinsic].has_dest)
      return false;

   foreach_lane(lane, &machine->active) {
      struct expectation results[NIR_MAX_VEC_COMPONENTS];
      for (unsigned c = 0; c < intr->def.num_components; c++) {
         if (!subgroup_value(machine, intr, lane, c, &results[c]))
            return false;
      }
      trefoil_deliver(machine, &intr->def, lane, results);
   }
   return true;
}
