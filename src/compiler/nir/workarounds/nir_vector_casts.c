/* For nir_opt_deref, in Mesa 26.1, on every driver.
 *
 * It turns an access through a cast of a vector into an access of that vector and a bitcast, even
 * if NIR has no vector of the size that the bitcast needs: a long16 would be 32 uints, and an int3
 * six shorts. Such an access becomes one of the first element of an array, which it leaves alone.
 */

#include "passes.h"

static bool
can_bitcast(unsigned num_bits, unsigned to_bit_size)
{
   return num_bits % to_bit_size == 0 && nir_num_components_valid(num_bits / to_bit_size);
}

static bool
can_access_as(const nir_intrinsic_instr *access, const glsl_type *own, const glsl_type *other)
{
   const unsigned own_bits = glsl_get_bit_size(own), other_bits = glsl_get_bit_size(other);
   if (own_bits == other_bits || own_bits == 1 || other_bits == 1)
      return true;
   if (access->intrinsic == nir_intrinsic_load_deref)
      return can_bitcast(glsl_get_vector_elements(other) * other_bits, own_bits);

   /* It does not try a store of part of a component, or of more than the vector. */
   const unsigned stored = util_last_bit(nir_intrinsic_write_mask(access)) * own_bits;
   return stored % other_bits || stored > glsl_get_vector_elements(other) * other_bits ||
          can_bitcast(stored, other_bits);
}

/* Any deref with the same address may be the cast's parent once nir_opt_deref has merged casts. */
static bool
would_crash(const nir_intrinsic_instr *access, nir_deref_instr *own)
{
   for (nir_deref_instr *other = own; other && trefoil_keeps_address(other);) {
      other = nir_deref_instr_parent(other);
      if (other && glsl_type_is_vector_or_scalar(other->type) &&
          !can_access_as(access, own->type, other->type))
         return true;
   }
   return false;
}

static bool
hide_cast(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_load_deref && intr->intrinsic != nir_intrinsic_store_deref)
      return false;
   nir_deref_instr *deref = nir_src_as_deref(intr->src[0]);
   if (!deref || !glsl_type_is_vector_or_scalar(deref->type) || !would_crash(intr, deref))
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   const glsl_type *type = glsl_array_type(deref->type, 1, glsl_get_cl_size(deref->type));
   nir_deref_instr *array = nir_build_deref_cast(b, &deref->def, deref->modes, type, 0);
   nir_src_rewrite(&intr->src[0], &nir_build_deref_array_imm(b, array, 0)->def);
   return true;
}

bool
trefoil_hide_vector_casts(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, hide_cast, nir_metadata_control_flow, NULL);
}
