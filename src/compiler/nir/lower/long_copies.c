/* Copying long stretches of memory in loops.
 *
 * NIR unrolls every copy of a known size, and both its later passes and LLVM take quadratic time
 * over the result. Zeroing is such a copy, from a constant.
 */

#include "nir_deref.h"
#include "passes.h"

/* Starts `for (i = 0; i < end; i++)`, and gives i. nir_pop_loop ends it. */
static nir_def *
push_counted_loop(nir_builder *b, uint64_t end, unsigned bit_size)
{
   nir_variable *counter =
      nir_local_variable_create(b->impl, glsl_uintN_t_type(bit_size), "copied");
   nir_store_var(b, counter, nir_imm_intN_t(b, 0, bit_size), 1);
   nir_push_loop(b);
   trefoil_hint_unroll(b, TREFOIL_DONT_UNROLL);
   nir_def *i = nir_load_var(b, counter);
   nir_break_if(b, nir_uge_imm(b, i, end));
   nir_store_var(b, counter, nir_iadd_imm(b, i, 1), 1);
   return i;
}

static nir_deref_instr *
element_at(nir_builder *b, nir_src pointer, const glsl_type *type, nir_def *index)
{
   nir_deref_instr *start = nir_src_as_deref(pointer);
   nir_deref_instr *first =
      nir_build_deref_cast(b, &start->def, start->modes, type, glsl_get_cl_size(type));
   return nir_build_deref_ptr_as_array(b, first, nir_u2uN(b, index, first->def.bit_size));
}

/* Indexing by a wide type, rather than by bytes, keeps what is known of the alignment. */
static void
copy_part(nir_builder *b, nir_intrinsic_instr *copy, const glsl_type *type, nir_def *index,
          unsigned size)
{
   nir_deref_instr *to = element_at(b, copy->src[0], type, index);
   nir_deref_instr *from = element_at(b, copy->src[1], type, index);
   nir_memcpy_deref_with_access(b, to, from, nir_imm_int(b, size), nir_intrinsic_dst_access(copy),
                                nir_intrinsic_src_access(copy));
}

static bool
loop_memcpy(nir_builder *b, nir_intrinsic_instr *copy, unsigned longest)
{
   if (!nir_src_is_const(copy->src[2]) || nir_src_as_uint(copy->src[2]) <= longest)
      return false;

   const glsl_type *chunk = glsl_uvec4_type();
   const unsigned chunk_size = glsl_get_cl_size(chunk);
   const uint64_t size = nir_src_as_uint(copy->src[2]);
   const unsigned bit_size = nir_src_bit_size(copy->src[2]);
   copy_part(b, copy, chunk, push_counted_loop(b, size / chunk_size, bit_size), chunk_size);
   nir_pop_loop(b, NULL);

   const unsigned rest = size % chunk_size;
   if (rest)
      copy_part(b, copy, glsl_uint8_t_type(), nir_imm_intN_t(b, size - rest, bit_size), rest);
   return true;
}

/* The bytes that a copy's wildcards cover. `*length` becomes the count of the outermost. */
static uint64_t
wildcard_size(nir_deref_instr *deref, unsigned *length)
{
   uint64_t size = glsl_get_cl_size(deref->type);
   for (; deref; deref = nir_deref_instr_parent(deref)) {
      if (deref->deref_type == nir_deref_type_array_wildcard) {
         *length = glsl_get_length(nir_deref_instr_parent(deref)->type);
         size *= *length;
      }
   }
   return size;
}

/* The same deref with `index` for its outermost wildcard, or null if it has none. */
static nir_deref_instr *
fill_wildcard(nir_builder *b, nir_deref_instr *deref, nir_def *index)
{
   nir_deref_instr *parent = nir_deref_instr_parent(deref);
   if (!parent)
      return NULL;

   nir_deref_instr *filled = fill_wildcard(b, parent, index);
   if (filled)
      return nir_build_deref_follower(b, filled, deref);
   if (deref->deref_type == nir_deref_type_array_wildcard)
      return nir_build_deref_array(b, parent, nir_u2uN(b, index, parent->def.bit_size));
   return NULL;
}

static bool
loop_wildcards(nir_builder *b, nir_intrinsic_instr *copy, nir_deref_instr *to,
               nir_deref_instr *from, unsigned longest)
{
   unsigned length = 0;
   if (wildcard_size(to, &length) <= longest || length == 0)
      return false;

   nir_def *index = push_counted_loop(b, length, 32);
   to = fill_wildcard(b, to, index);
   from = fill_wildcard(b, from, index);
   if (!loop_wildcards(b, copy, to, from, longest))
      nir_copy_deref_with_access(b, to, from, nir_intrinsic_dst_access(copy),
                                 nir_intrinsic_src_access(copy));
   nir_pop_loop(b, NULL);
   return true;
}

static bool
make_loop(nir_builder *b, nir_intrinsic_instr *copy, void *data)
{
   const unsigned longest = *(unsigned *)data;
   b->cursor = nir_before_instr(&copy->instr);

   bool progress = false;
   if (copy->intrinsic == nir_intrinsic_memcpy_deref)
      progress = loop_memcpy(b, copy, longest);
   else if (copy->intrinsic == nir_intrinsic_copy_deref)
      progress = loop_wildcards(b, copy, nir_src_as_deref(copy->src[0]),
                                nir_src_as_deref(copy->src[1]), longest);

   if (progress)
      nir_instr_remove(&copy->instr);
   return progress;
}

bool
trefoil_loop_long_copies(nir_shader *nir, unsigned longest)
{
   return nir_shader_intrinsics_pass(nir, make_loop, nir_metadata_none, &longest);
}

static bool
make_loop_of_memcpy(nir_builder *b, nir_intrinsic_instr *copy, void *data)
{
   if (copy->intrinsic != nir_intrinsic_memcpy_deref)
      return false;

   /* NIR would split a struct into its members, which pays only if those end up in registers. */
   const nir_variable_mode in_memory = nir_var_mem_global | nir_var_mem_constant;
   const bool stays_in_memory = nir_deref_mode_must_be(nir_src_as_deref(copy->src[0]), in_memory) &&
                                nir_deref_mode_must_be(nir_src_as_deref(copy->src[1]), in_memory);
   return make_loop(b, copy, stays_in_memory ? &(unsigned){32} : data);
}

bool
trefoil_loop_long_memcpys(nir_shader *nir, unsigned longest)
{
   return nir_shader_intrinsics_pass(nir, make_loop_of_memcpy, nir_metadata_none, &longest);
}
