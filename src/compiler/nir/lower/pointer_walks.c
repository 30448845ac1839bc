/* Pointers that walk out of an inner array or vector.
 *
 * To C programmers, `float m[3][3]` is nine floats in a row. To NIR, m[0][4] is undefined, and
 * m[0][i] never aliases m[1][0]. NIR promises nothing of the kind for a cast, so any step that may
 * leave its array is "opened":
 *
 *    m[0][i]  ->  ((float *)&m[0])[i]
 *
 * A variable that is cast stays in memory. So once the offset is a constant, the deref is "closed"
 * again, as the path to whatever is really there: m[1][1].
 */

#include "passes.h"

static bool
is_in_memory(const nir_deref_instr *deref)
{
   return nir_deref_mode_must_be(deref, nir_var_mem_generic | nir_var_mem_constant);
}

/* An index that leaves a whole variable is undefined in C too. */
static bool
is_inner_element(nir_deref_instr *deref)
{
   return deref->deref_type == nir_deref_type_array &&
          nir_deref_instr_parent(deref)->deref_type != nir_deref_type_var;
}

/* A subscript of a struct's member is trusted to stay in the member, as C compilers trust it. */
static bool
may_leave_array(nir_deref_instr *element)
{
   nir_deref_instr *array = nir_deref_instr_parent(element);
   if (nir_src_is_const(element->arr.index))
      return nir_src_as_uint(element->arr.index) >= glsl_get_length(array->type);
   return array->deref_type != nir_deref_type_struct;
}

static nir_def *
open_element(nir_builder *b, nir_deref_instr *element)
{
   nir_deref_instr *first = nir_build_deref_cast(b, element->parent.ssa, element->modes,
                                                 element->type, glsl_get_cl_size(element->type));
   return &nir_build_deref_ptr_as_array(b, first, element->arr.index.ssa)->def;
}

bool
trefoil_keeps_address(const nir_deref_instr *deref)
{
   if (deref->deref_type == nir_deref_type_ptr_as_array)
      return nir_src_is_const(deref->arr.index) && nir_src_as_uint(deref->arr.index) == 0;
   return deref->deref_type == nir_deref_type_cast;
}

/* nir_opt_deref would add the index of (&m[0][0])[i] to that of the element. */
static bool
open_start_of_walk(nir_builder *b, nir_deref_instr *walk)
{
   nir_deref_instr *child = walk;
   nir_deref_instr *start = nir_deref_instr_parent(walk);
   while (start && trefoil_keeps_address(start)) {
      child = start;
      start = nir_deref_instr_parent(start);
   }
   if (!start || !is_inner_element(start) ||
       glsl_get_bare_type(start->type) != glsl_get_bare_type(walk->type))
      return false;

   b->cursor = nir_before_instr(&child->instr);
   nir_src_rewrite(&child->parent, open_element(b, start));
   return true;
}

static bool
open_deref(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *deref = trefoil_as_deref(instr);
   if (!deref || !is_in_memory(deref))
      return false;
   if (deref->deref_type == nir_deref_type_ptr_as_array)
      return open_start_of_walk(b, deref);
   if (!is_inner_element(deref) || !may_leave_array(deref))
      return false;

   b->cursor = nir_before_instr(instr);
   nir_def_replace(&deref->def, open_element(b, deref));
   return true;
}

bool
trefoil_open_pointer_walks(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, open_deref, nir_metadata_control_flow, NULL);
}

static bool
overruns(const nir_intrinsic_instr *copy, const nir_deref_instr *deref)
{
   return !nir_src_is_const(copy->src[2]) ||
          nir_src_as_uint(copy->src[2]) > glsl_get_cl_size(deref->type);
}

/* The bytes from a deref's parent to the deref. False if that is not a constant. */
static bool
offset_from_parent(nir_deref_instr *deref, int64_t *offset)
{
   switch (deref->deref_type) {
   case nir_deref_type_cast:
      *offset = 0;
      return true;
   case nir_deref_type_struct:
      *offset =
         glsl_get_struct_field_offset(nir_deref_instr_parent(deref)->type, deref->strct.index);
      return true;
   case nir_deref_type_array:
   case nir_deref_type_ptr_as_array:
      if (!nir_src_is_const(deref->arr.index))
         return false;
      *offset = nir_src_as_int(deref->arr.index) * (uint64_t)nir_deref_instr_array_stride(deref);
      return true;
   default:
      return false;
   }
}

/* A pointer to bytes, that far from a deref. */
static nir_deref_instr *
bytes_at(nir_builder *b, nir_deref_instr *start, nir_def *offset)
{
   nir_deref_instr *bytes =
      nir_build_deref_cast(b, &start->def, start->modes, glsl_uint8_t_type(), 1);
   return nir_build_deref_ptr_as_array(b, bytes, nir_u2uN(b, offset, bytes->def.bit_size));
}

/* nir_opt_copy_prop_vars takes memcpy(&a[1], ...) to write a[1] alone, whatever the size. Since
 * nir_opt_memcpy strips casts, the destination becomes either what contains it or an offset in
 * bytes.
 */
static bool
open_copy(nir_builder *b, nir_intrinsic_instr *copy, void *data)
{
   if (copy->intrinsic != nir_intrinsic_memcpy_deref)
      return false;

   nir_deref_instr *original = nir_src_as_deref(copy->src[0]);
   nir_deref_instr *to = original;
   b->cursor = nir_before_instr(&copy->instr);
   while ((to->deref_type == nir_deref_type_array || to->deref_type == nir_deref_type_struct) &&
          overruns(copy, to)) {
      nir_deref_instr *parent = nir_deref_instr_parent(to);
      int64_t offset;
      if (!offset_from_parent(to, &offset))
         to = bytes_at(b, parent,
                       nir_imul_imm(b, to->arr.index.ssa, nir_deref_instr_array_stride(to)));
      else if (offset != 0)
         to = bytes_at(b, parent, nir_imm_int(b, offset));
      else
         to = parent;
   }
   nir_src_rewrite(&copy->src[0], &to->def);
   return to != original;
}

bool
trefoil_open_memcpy_destinations(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, open_copy, nir_metadata_control_flow, NULL);
}

/* The member or element of `type` that holds the byte at `*offset`, which then becomes relative to
 * that. -1 if there is none.
 */
static int
child_at(const glsl_type *type, int64_t *offset)
{
   if (*offset < 0)
      return -1;

   if (glsl_type_is_struct(type)) {
      int index = glsl_get_length(type) - 1;
      while (index > 0 && glsl_get_struct_field_offset(type, index) > *offset)
         index--;
      if (index >= 0)
         *offset -= glsl_get_struct_field_offset(type, index);
      return index;
   }

   unsigned stride = 0;
   if (glsl_type_is_array(type))
      stride = glsl_get_explicit_stride(type);
   else if (glsl_type_is_vector(type))
      stride = glsl_get_bit_size(type) / 8;
   if (stride == 0 || *offset / stride >= glsl_get_length(type))
      return -1;

   const int index = *offset / stride;
   *offset %= stride;
   return index;
}

static const glsl_type *
child_type(const glsl_type *type, unsigned index)
{
   return glsl_type_is_struct(type) ? glsl_get_struct_field(type, index)
                                    : glsl_get_array_element(type);
}

/* The steps from `start` down to a part of type `wanted` at that offset, or 0 if it has none. */
static unsigned
steps_to(const nir_deref_instr *start, int64_t offset, const glsl_type *wanted)
{
   const glsl_type *type = start->type;
   for (unsigned steps = 1;; steps++) {
      /* NIR cannot index a vector in constant memory, and only private variables would gain. */
      if (glsl_type_is_vector(type) && start->modes != nir_var_function_temp)
         return 0;

      const int index = child_at(type, &offset);
      if (index < 0)
         return 0;
      type = child_type(type, index);
      if (offset == 0 && glsl_get_bare_type(type) == glsl_get_bare_type(wanted))
         return steps;
   }
}

/* The same address and type, with no cast below the nearest ancestor that contains it. Or null. */
static nir_deref_instr *
build_closed(nir_builder *b, nir_deref_instr *deref)
{
   nir_deref_instr *path = deref;
   int64_t offset = 0;
   unsigned steps = 0;
   while (steps == 0) {
      int64_t own;
      nir_deref_instr *parent = nir_deref_instr_parent(path);
      if (!parent || parent->modes != deref->modes || !offset_from_parent(path, &own))
         return NULL;
      path = parent;
      offset += own;
      steps = steps_to(path, offset, deref->type);
   }

   while (steps--) {
      const int index = child_at(path->type, &offset);
      if (glsl_type_is_struct(path->type))
         path = nir_build_deref_struct(b, path, index);
      else
         path = nir_build_deref_array_imm(b, path, index);
   }
   return path;
}

/* Whether a use of `deref` reaches nothing beyond it. */
static bool
stays_inside(nir_src *use, const nir_deref_instr *deref)
{
   nir_instr *user = nir_src_use_instr(use);
   if (user->type == nir_instr_type_intrinsic) {
      const nir_intrinsic_instr *intr = nir_instr_as_intrinsic(user);
      return intr->intrinsic != nir_intrinsic_memcpy_deref || !overruns(intr, deref);
   }

   nir_deref_instr *child = trefoil_as_deref(user);
   if (!child || child->deref_type == nir_deref_type_ptr_as_array)
      return false;
   if (child->deref_type == nir_deref_type_cast) {
      if (child->type != deref->type)
         return false;
      nir_foreach_use(child_use, &child->def) {
         if (!stays_inside(child_use, deref))
            return false;
      }
   }
   return true;
}

static bool
close_deref(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *deref = trefoil_as_deref(instr);
   if (!deref || !is_in_memory(deref))
      return false;
   const bool is_plain_cast =
      deref->deref_type == nir_deref_type_cast && deref->cast.align_mul == 0;
   if (!is_plain_cast && deref->deref_type != nir_deref_type_ptr_as_array)
      return false;

   b->cursor = nir_before_instr(instr);
   nir_deref_instr *closed = NULL;
   nir_foreach_use_safe(use, &deref->def) {
      if (!stays_inside(use, deref))
         continue;
      if (!closed)
         closed = build_closed(b, deref);
      if (!closed)
         return false;
      nir_src_rewrite(use, &closed->def);
   }
   if (closed)
      nir_deref_instr_remove_if_unused(deref);
   return closed != NULL;
}

/* Copy propagation could carry a vector's index over to the constant that it was copied from. */
static bool
load_whole_vector(nir_builder *b, nir_intrinsic_instr *load, void *data)
{
   if (load->intrinsic != nir_intrinsic_load_deref)
      return false;
   nir_deref_instr *component = nir_src_as_deref(load->src[0]);
   if (component->deref_type != nir_deref_type_array || component->modes != nir_var_function_temp)
      return false;
   nir_deref_instr *vector = nir_deref_instr_parent(component);
   if (!glsl_type_is_vector(vector->type))
      return false;

   b->cursor = nir_before_instr(&load->instr);
   nir_def *whole = nir_load_deref_with_access(b, vector, nir_intrinsic_access(load));
   nir_def_replace(&load->def, nir_vector_extract(b, whole, component->arr.index.ssa));
   return true;
}

bool
trefoil_close_pointer_walks(nir_shader *nir)
{
   const bool closed =
      nir_shader_instructions_pass(nir, close_deref, nir_metadata_control_flow, NULL);
   return nir_shader_intrinsics_pass(nir, load_whole_vector, nir_metadata_control_flow, NULL) ||
          closed;
}
