/* For a driver that runs a workgroup on one thread, as one subgroup of consecutive invocations
 * after another. A subgroup's invocations run in lockstep.
 */

#include "passes.h"

static unsigned
fixed_invocations(const nir_shader *nir)
{
   const uint16_t *size = nir->info.workgroup_size;
   return nir->info.workgroup_size_variable ? 0 : size[0] * size[1] * size[2];
}

/* The position of `index` in a box, whose outermost axis needs no remainder. */
static void
unravel(nir_builder *b, nir_def *index, const unsigned size[3], nir_def *position[3])
{
   unsigned left = size[0] * size[1] * size[2];
   for (unsigned axis = 0; axis < 3; axis++) {
      left /= size[axis];
      if (size[axis] == 1)
         position[axis] = nir_imm_int(b, 0);
      else
         position[axis] = left == 1 ? index : nir_umod_imm(b, index, size[axis]);
      index = nir_udiv_imm(b, index, size[axis]);
   }
}

/* The mask changes nothing, but tells the back end that sums of ids cannot overflow. */
static nir_def *
subgroup_id(nir_builder *b, unsigned lanes)
{
   const unsigned count = DIV_ROUND_UP(fixed_invocations(b->shader), lanes);
   return nir_iand_imm(b, nir_load_subgroup_id(b), count ? util_next_power_of_two(count) - 1 : ~0u);
}

static nir_def *
add_lane(nir_builder *b, nir_def *subgroup, unsigned lanes)
{
   return nir_iadd(b, nir_imul_imm(b, subgroup, lanes), nir_load_subgroup_invocation(b));
}

/* Where rows are whole subgroups, all but the lane is uniform, and so is what is made from y and z.
 */
static nir_def *
local_id(nir_builder *b, unsigned lanes)
{
   const uint16_t *block = b->shader->info.workgroup_size;
   nir_def *id[3];
   if (block[0] % lanes == 0) {
      unravel(b, subgroup_id(b, lanes), (unsigned[]){block[0] / lanes, block[1], block[2]}, id);
      id[0] = add_lane(b, id[0], lanes);
   } else {
      unravel(b, add_lane(b, subgroup_id(b, lanes), lanes),
              (unsigned[]){block[0], block[1], block[2]}, id);
   }
   return nir_vec(b, id, 3);
}

static bool
lower_id(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   const unsigned lanes = *(unsigned *)data;
   nir_def *id;
   b->cursor = nir_before_instr(&intr->instr);
   if (intr->intrinsic == nir_intrinsic_load_local_invocation_index)
      id = add_lane(b, subgroup_id(b, lanes), lanes);
   else if (intr->intrinsic == nir_intrinsic_load_local_invocation_id &&
            fixed_invocations(b->shader))
      id = local_id(b, lanes);
   else
      return false;

   nir_def_replace(&intr->def, nir_u2uN(b, id, intr->def.bit_size));
   return true;
}

static bool
depends_on_lanes(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   switch (intr->intrinsic) {
   case nir_intrinsic_load_num_subgroups:
   case nir_intrinsic_load_subgroup_eq_mask:
   case nir_intrinsic_load_subgroup_ge_mask:
   case nir_intrinsic_load_subgroup_gt_mask:
   case nir_intrinsic_load_subgroup_id:
   case nir_intrinsic_load_subgroup_invocation:
   case nir_intrinsic_load_subgroup_le_mask:
   case nir_intrinsic_load_subgroup_lt_mask:
   case nir_intrinsic_load_subgroup_size:
      return true;
   case nir_intrinsic_barrier:
      return nir_intrinsic_execution_scope(intr) == SCOPE_SUBGROUP;
   default:
      return nir_intrinsic_has_semantic(intr, NIR_INTRINSIC_SUBGROUP);
   }
}

/* A kernel that cannot tell may have fewer lanes, which fit its rows. */
static unsigned
choose_lanes(nir_shader *nir, unsigned widest)
{
   const unsigned row = nir->info.workgroup_size[0];
   const bool fits_better = fixed_invocations(nir) && row % widest != 0 && row % 8 == 0;
   const bool has_images = nir->info.num_textures || nir->info.num_images;
   return fits_better && !has_images &&
                !nir_shader_intrinsics_pass(nir, depends_on_lanes, nir_metadata_all, NULL)
             ? 8
             : widest;
}

bool
trefoil_lower_serial_ids(nir_shader *nir, unsigned lanes, bool may_narrow)
{
   if (may_narrow)
      lanes = choose_lanes(nir, lanes);
   nir->info.min_subgroup_size = lanes;
   nir->info.max_subgroup_size = lanes;
   return nir_shader_intrinsics_pass(nir, lower_id, nir_metadata_control_flow, &lanes);
}

/* Programs wait for another workgroup with a plain load and a mem_fence. In a loop that has no
 * atomic, only that fence keeps the load from being hoisted.
 */
static bool
may_be_polling(nir_intrinsic_instr *barrier)
{
   nir_loop *loop = trefoil_innermost_loop(barrier->instr.block);
   if (!loop || nir_intrinsic_execution_scope(barrier) != SCOPE_NONE ||
       !(nir_intrinsic_memory_modes(barrier) & nir_var_mem_global))
      return false;

   nir_foreach_block_in_cf_node(block, &loop->cf_node) {
      nir_foreach_instr(instr, block) {
         if (instr->type == nir_instr_type_intrinsic &&
             nir_intrinsic_has_atomic_op(nir_instr_as_intrinsic(instr)))
            return false;
      }
   }
   return true;
}

static bool
relax_barrier(nir_builder *b, nir_intrinsic_instr *intr, void *lockstep)
{
   if (intr->intrinsic != nir_intrinsic_barrier || may_be_polling(intr))
      return false;

   if (nir_intrinsic_execution_scope(intr) <= *(mesa_scope *)lockstep)
      nir_intrinsic_set_execution_scope(intr, SCOPE_NONE);

   /* A thread sees its own stores, and no other thread sees the workgroup's shared memory. */
   if (nir_intrinsic_memory_scope(intr) <= SCOPE_WORKGROUP ||
       nir_intrinsic_memory_modes(intr) == nir_var_mem_shared) {
      nir_intrinsic_set_memory_scope(intr, SCOPE_NONE);
      nir_intrinsic_set_memory_semantics(intr, 0);
      nir_intrinsic_set_memory_modes(intr, 0);
      if (nir_intrinsic_execution_scope(intr) == SCOPE_NONE)
         nir_instr_remove(&intr->instr);
   }
   return true;
}

bool
trefoil_relax_serial_barriers(nir_shader *nir)
{
   const unsigned lanes = nir->info.min_subgroup_size;
   const unsigned invocations = fixed_invocations(nir);
   mesa_scope lockstep = invocations && invocations <= lanes ? SCOPE_WORKGROUP : SCOPE_SUBGROUP;
   return nir_shader_intrinsics_pass(nir, relax_barrier, nir_metadata_control_flow, &lockstep);
}
