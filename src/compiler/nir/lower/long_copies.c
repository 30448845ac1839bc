/* Copying long stretches of memory in loops.
 *
 * nir_lower_memcpy unrolls every copy of a known size, and the passes after it take quadratic time.
 * A private array of 64 KiB that starts as {0} would compile for minutes.
 */

#include "passes.h"

#define LONGEST_UNROLLED    4096
#define BYTES_PER_ITERATION 64

static void
copy_part(nir_builder *b, nir_intrinsic_instr *copy, nir_def *offset, unsigned size)
{
   nir_deref_instr *to = trefoil_deref_at_offset(b, nir_src_as_deref(copy->src[0]), offset);
   nir_deref_instr *from = trefoil_deref_at_offset(b, nir_src_as_deref(copy->src[1]), offset);
   nir_memcpy_deref_with_access(b, to, from, nir_imm_int(b, size), nir_intrinsic_dst_access(copy),
                                nir_intrinsic_src_access(copy));
}

static bool
make_loop(nir_builder *b, nir_intrinsic_instr *copy, void *data)
{
   if (copy->intrinsic != nir_intrinsic_memcpy_deref || !nir_src_is_const(copy->src[2]))
      return false;
   const uint64_t size = nir_src_as_uint(copy->src[2]);
   const uint64_t rest = size % BYTES_PER_ITERATION;
   if (size <= LONGEST_UNROLLED)
      return false;

   b->cursor = nir_before_instr(&copy->instr);
   const unsigned bits = nir_src_bit_size(copy->src[2]);
   nir_variable *done = nir_local_variable_create(b->impl, glsl_uintN_t_type(bits), "copied");
   nir_store_var(b, done, nir_imm_intN_t(b, 0, bits), 1);
   nir_push_loop(b);
   nir_def *offset = nir_load_var(b, done);
   nir_break_if(b, nir_uge_imm(b, offset, size - rest));
   copy_part(b, copy, offset, BYTES_PER_ITERATION);
   nir_store_var(b, done, nir_iadd_imm(b, offset, BYTES_PER_ITERATION), 1);
   nir_pop_loop(b, NULL);
   if (rest)
      copy_part(b, copy, nir_imm_intN_t(b, size - rest, bits), rest);
   nir_instr_remove(&copy->instr);
   return true;
}

bool
trefoil_loop_long_copies(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, make_loop, nir_metadata_none, NULL);
}
