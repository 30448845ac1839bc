/* For zink without VK_KHR_workgroup_memory_explicit_layout, up to Mesa 26.2 at least.
 *
 * It gives each bit size its own shared memory, so a kernel must reach all of it in one size: 64
 * bits if it has such atomics, and otherwise 32.
 */

#include "emulate/emulate.h"

struct widths {
   unsigned all;
   unsigned of_atomics;
};

/* The bit size with which an intrinsic reaches shared memory, or 0. */
static unsigned
shared_width(const nir_intrinsic_instr *intr)
{
   switch (intr->intrinsic) {
   case nir_intrinsic_store_shared:
      return nir_src_bit_size(intr->src[0]);
   case nir_intrinsic_load_shared:
   case nir_intrinsic_shared_atomic:
   case nir_intrinsic_shared_atomic_swap:
      return intr->def.bit_size;
   default:
      return 0;
   }
}

static bool
gather_widths(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   struct widths *widths = data;
   widths->all |= shared_width(intr);
   if (nir_intrinsic_has_atomic_op(intr))
      widths->of_atomics |= shared_width(intr);
   return false;
}

/* What a store or an atomic leaves in a place that held `old`. */
static nir_def *
new_value(nir_builder *b, nir_intrinsic_instr *intr, unsigned component, nir_def *old)
{
   if (intr->intrinsic == nir_intrinsic_store_shared)
      return nir_channel(b, intr->src[0].ssa, component);

   nir_def *operand = intr->src[1].ssa;
   switch (nir_intrinsic_atomic_op(intr)) {
   case nir_atomic_op_xchg:
      return operand;
   case nir_atomic_op_cmpxchg:
      return nir_bcsel(b, nir_ieq(b, old, operand), intr->src[2].ssa, old);
   default:
      return nir_build_alu2(b, nir_atomic_op_to_alu(nir_intrinsic_atomic_op(intr)), old, operand);
   }
}

/* Does one component of an access in the qword that holds it, and returns its old value. */
static nir_def *
access_in_qword(nir_builder *b, nir_intrinsic_instr *intr, unsigned component)
{
   const unsigned bits = shared_width(intr);
   nir_def *offset = nir_iadd_imm(b, nir_get_io_offset_src(intr)->ssa,
                                  nir_intrinsic_base(intr) + component * bits / 8);
   nir_def *start = nir_iand_imm(b, offset, ~7);
   nir_def *shift = nir_imul_imm(b, nir_iand_imm(b, offset, 7), 8);
   if (UTIL_ARCH_BIG_ENDIAN)
      shift = nir_isub_imm(b, 64 - bits, shift);

   const bool writes = intr->intrinsic != nir_intrinsic_load_shared;
   if (writes)
      nir_push_loop(b);
   nir_def *qword = nir_load_shared(b, 1, 64, start, .align_mul = 8);
   nir_def *old = nir_u2uN(b, nir_ushr(b, qword, shift), bits);
   if (writes) {
      nir_def *change = nir_u2u64(b, nir_ixor(b, old, new_value(b, intr, component, old)));
      nir_def *found =
         nir_shared_atomic_swap(b, 64, start, qword, nir_ixor(b, qword, nir_ishl(b, change, shift)),
                                .atomic_op = nir_atomic_op_cmpxchg);
      nir_break_if(b, nir_ieq(b, found, qword));
      nir_pop_loop(b, NULL);
   }
   return old;
}

static bool
is_narrow(const nir_instr *instr, const void *data)
{
   return instr->type == nir_instr_type_intrinsic &&
          shared_width(nir_instr_as_intrinsic(instr)) % 64;
}

static nir_def *
lower_to_qwords(nir_builder *b, nir_instr *instr, void *data)
{
   nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
   if (intr->intrinsic == nir_intrinsic_store_shared) {
      u_foreach_bit(component, nir_intrinsic_write_mask(intr))
         access_in_qword(b, intr, component);
      return NIR_LOWER_INSTR_PROGRESS_REPLACE;
   }

   nir_def *components[NIR_MAX_VEC_COMPONENTS];
   for (unsigned i = 0; i < intr->def.num_components; i++)
      components[i] = access_in_qword(b, intr, i);
   return nir_vec(b, components, intr->def.num_components);
}

bool
trefoil_unify_shared_widths(nir_shader *nir)
{
   struct widths widths = {0};
   nir_shader_intrinsics_pass(nir, gather_widths, nir_metadata_all, &widths);
   if (util_bitcount(widths.all) < 2)
      return false;

   const bool needs_qwords = widths.of_atomics & 64;
   nir->info.shared_size = align(nir->info.shared_size, needs_qwords ? 8 : 4);
   return needs_qwords ? nir_shader_lower_instructions(nir, is_narrow, lower_to_qwords, NULL)
                       : trefoil_lower_memory_to_dwords(nir, nir_var_mem_shared);
}
