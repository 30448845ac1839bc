/* Global memory, for a driver that has only shader buffers.
 *
 * A pointer's upper half names its buffer, and its lower half is an offset. So null is zero, and
 * arguments that alias compare as they should. Each pointer in the blob is bound as a shader buffer
 * of its own, even if another has the same resource.
 *
 * The driver sees only constant indices. Most addresses can come from just one input. Any other
 * has its upper half compared with that of each input that it may come from.
 */

#include "emulate.h"

/* A value's origins are a bit for each shader buffer whose pointer it may be an offset from. This
 * one says that it may also be anything else: a number, or a pointer that was loaded.
 */
#define OTHER BITFIELD64_BIT(63)

struct state {
   const struct trefoil_blob_layout *blob;
   /* By the index of a def. */
   uint64_t *origins;
   unsigned count;
};

static uint64_t
alu_origins(const struct state *state, nir_alu_instr *alu)
{
   uint64_t of[3] = {0};
   uint64_t any = 0;
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
      const uint64_t origins = state->origins[alu->src[i].src.ssa->index];
      if (i < ARRAY_SIZE(of))
         of[i] = origins;
      any |= origins;
   }

   switch (alu->op) {
   case nir_op_iadd:
      return (any & ~OTHER) | (of[0] & of[1] & OTHER);
   case nir_op_bcsel:
      return of[1] | of[2];
   default:
      if (nir_op_is_vec_or_mov(alu->op))
         return any;
      /* Any other function of a pointer, when added to one, may move that to another buffer. */
      return any & ~OTHER && alu->def.bit_size > 1 ? ~0ull : OTHER;
   }
}

static uint64_t
origins_of(const struct state *state, nir_instr *instr)
{
   if (instr->type == nir_instr_type_alu)
      return alu_origins(state, nir_instr_as_alu(instr));

   if (instr->type == nir_instr_type_phi) {
      uint64_t any = 0;
      nir_foreach_phi_src(src, nir_instr_as_phi(instr))
         any |= state->origins[src->src.ssa->index];
      return any;
   }

   if (instr->type == nir_instr_type_intrinsic &&
       nir_instr_as_intrinsic(instr)->intrinsic == nir_intrinsic_load_kernel_input) {
      const unsigned input = nir_intrinsic_base(nir_instr_as_intrinsic(instr));
      for (unsigned i = 0; i < state->blob->num_globals; i++) {
         if (state->blob->globals[i] == input)
            return BITFIELD64_BIT(i);
      }
   }
   return OTHER;
}

static void
trace_origins(struct state *state, nir_function_impl *impl)
{
   bool progress;
   do {
      progress = false;
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            const nir_def *def = nir_instr_def(instr);
            const uint64_t more = def ? origins_of(state, instr) & ~state->origins[def->index] : 0;
            if (more) {
               state->origins[def->index] |= more;
               progress = true;
            }
         }
      }
   } while (progress);
}

/* The buffers that an access may reach. */
static uint32_t
candidates(const struct state *state, nir_def *address, bool writes)
{
   /* A def that is newer than the table is the result of an earlier access. */
   const uint64_t origins = address->index < state->count ? state->origins[address->index] : OTHER;
   uint32_t buffers = 0;
   for (unsigned i = 0; i < state->blob->num_globals; i++) {
      const bool is_allowed = !writes || state->blob->inputs[state->blob->globals[i]].written;
      if (is_allowed && origins & (BITFIELD64_BIT(i) | OTHER))
         buffers |= BITFIELD_BIT(i);
   }
   return buffers;
}

/* Gives null for a store. */
static nir_def *
access_buffer(nir_builder *b, nir_intrinsic_instr *intr, unsigned buffer, nir_def *offset)
{
   nir_def *index = nir_imm_int(b, buffer);
   const unsigned bit_size = intr->def.bit_size;
   switch (intr->intrinsic) {
   case nir_intrinsic_store_global:
      nir_store_ssbo(b, intr->src[0].ssa, index, offset,
                     .write_mask = nir_intrinsic_write_mask(intr),
                     .access = nir_intrinsic_access(intr),
                     .align_mul = nir_intrinsic_align_mul(intr),
                     .align_offset = nir_intrinsic_align_offset(intr));
      return NULL;
   case nir_intrinsic_global_atomic:
      return nir_ssbo_atomic(b, bit_size, index, offset, intr->src[1].ssa,
                             .atomic_op = nir_intrinsic_atomic_op(intr));
   case nir_intrinsic_global_atomic_swap:
      return nir_ssbo_atomic_swap(b, bit_size, index, offset, intr->src[1].ssa, intr->src[2].ssa,
                                  .atomic_op = nir_intrinsic_atomic_op(intr));
   default:
      return nir_load_ssbo(b, intr->num_components, bit_size, index, offset,
                           .access = nir_intrinsic_access(intr),
                           .align_mul = nir_intrinsic_align_mul(intr),
                           .align_offset = nir_intrinsic_align_offset(intr));
   }
}

/* Several buffers may have the address, and only one is chosen. */
static nir_def *
choose_buffer(nir_builder *b, const struct state *state, uint32_t buffers, nir_def *address)
{
   nir_def *named = nir_unpack_64_2x32_split_y(b, address);
   nir_def *chosen = nir_imm_int(b, -1);
   u_foreach_bit(buffer, buffers) {
      nir_def *pointer = trefoil_load_input(b, state->blob->globals[buffer], 0, 1, 64);
      chosen = nir_bcsel(b, nir_ieq(b, named, nir_unpack_64_2x32_split_y(b, pointer)),
                         nir_imm_int(b, buffer), chosen);
   }
   return chosen;
}

static nir_def *
access_any(nir_builder *b, nir_intrinsic_instr *intr, const struct state *state, uint32_t buffers,
           nir_def *address)
{
   nir_def *offset = nir_u2u32(b, address);
   if (util_bitcount(buffers) == 1)
      return access_buffer(b, intr, util_logbase2(buffers), offset);

   nir_def *chosen = choose_buffer(b, state, buffers, address);
   nir_def *result = nir_intrinsic_infos[intr->intrinsic].has_dest
                        ? nir_imm_zero(b, intr->def.num_components, intr->def.bit_size)
                        : NULL;
   u_foreach_bit(buffer, buffers) {
      nir_push_if(b, nir_ieq_imm(b, chosen, buffer));
      nir_def *value = access_buffer(b, intr, buffer, offset);
      nir_pop_if(b, NULL);
      if (result)
         result = nir_if_phi(b, value, result);
   }
   return result;
}

static bool
is_global_access(const nir_intrinsic_instr *intr, bool *writes)
{
   *writes = intr->intrinsic == nir_intrinsic_store_global ||
             intr->intrinsic == nir_intrinsic_global_atomic ||
             intr->intrinsic == nir_intrinsic_global_atomic_swap;
   return *writes || intr->intrinsic == nir_intrinsic_load_global ||
          intr->intrinsic == nir_intrinsic_load_global_constant;
}

static bool
lower_access(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   const struct state *state = data;
   if (intr->intrinsic == nir_intrinsic_barrier &&
       nir_intrinsic_memory_modes(intr) & nir_var_mem_global) {
      const nir_variable_mode others = nir_intrinsic_memory_modes(intr) & ~nir_var_mem_global;
      nir_intrinsic_set_memory_modes(intr, others | nir_var_mem_ssbo);
      return true;
   }

   bool writes;
   if (!is_global_access(intr, &writes))
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   nir_def *address = nir_get_io_offset_src(intr)->ssa;
   nir_def *result = access_any(b, intr, state, candidates(state, address, writes), address);
   if (result)
      nir_def_rewrite_uses(&intr->def, result);
   nir_instr_remove(&intr->instr);
   return true;
}

void
trefoil_add_shader_buffer(nir_shader *nir)
{
   const glsl_struct_field field = {.type = glsl_array_type(glsl_uint_type(), 0, 4), .name = "at"};
   const glsl_type *type =
      glsl_interface_type(&field, 1, GLSL_INTERFACE_PACKING_STD430, false, "global");
   nir_variable *var = nir_variable_create(nir, nir_var_mem_ssbo, type, NULL);
   var->interface_type = type;
   var->data.binding = nir->info.num_ssbos++;
   var->data.driver_location = var->data.binding;
}

bool
trefoil_lower_global_to_ssbo(nir_shader *nir, const struct trefoil_blob_layout *blob)
{
   nir_function_impl *impl = nir_shader_get_entrypoint(nir);
   nir_index_ssa_defs(impl);
   struct state state = {
      .blob = blob,
      .origins = rzalloc_array(NULL, uint64_t, impl->ssa_alloc),
      .count = impl->ssa_alloc,
   };
   trace_origins(&state, impl);

   const bool progress = nir_shader_intrinsics_pass(nir, lower_access, nir_metadata_none, &state);
   ralloc_free(state.origins);
   for (unsigned i = 0; i < blob->num_globals; i++)
      trefoil_add_shader_buffer(nir);
   return progress;
}
