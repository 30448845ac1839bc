/* Local and private pointers as values, and generic pointers whose space nir_opt_deref cannot see.
 *
 * Null is zero in every address space, as `= {0}` and memset assume. But zero is also the offset of
 * the first variable, so a local or private pointer's value is more than its offset:
 *
 *  - In a 64-bit module that has generic pointers, its upper half is a tag. An access through a
 *    generic pointer tests for the tags that it may have.
 *  - In any other module, a bias is added.
 *
 * An access that NIR can follow from its variable uses only the offset, and costs nothing more.
 */

#include "passes.h"

#define TAGGED_MODES (nir_var_mem_shared | nir_var_function_temp)

/* Above any offset, and a multiple of any alignment. */
#define BIAS (1 << 30)

static bool
is_generic(const nir_deref_instr *deref)
{
   return util_bitcount(deref->modes) > 1;
}

/* No global address has these for its top bits. */
static uint32_t
tag_of(nir_variable_mode mode)
{
   return mode == nir_var_mem_shared ? 1u << 30 : 2u << 30;
}

nir_def *
trefoil_tag_pointer(nir_builder *b, nir_def *offset, nir_variable_mode mode)
{
   return nir_pack_64_2x32_split(b, nir_u2u32(b, offset), nir_imm_int(b, tag_of(mode)));
}

static bool
guard_cast(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *cast = trefoil_as_deref(instr);
   if (!cast || cast->deref_type != nir_deref_type_cast || is_generic(cast))
      return false;
   nir_def *source = nir_scalar_resolved(cast->parent.ssa, 0).def;
   if (!nir_def_is_deref(source) || !is_generic(nir_def_as_deref(source)))
      return false;

   b->cursor = nir_before_instr(instr);
   nir_def *fits = nir_build_deref_mode_is(b, 1, source, cast->modes);
   nir_src_rewrite(&cast->parent, nir_bcsel(b, fits, source, nir_imm_zero(b, 1, source->bit_size)));
   return true;
}

bool
trefoil_guard_generic_casts(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, guard_cast, nir_metadata_control_flow, NULL);
}

static bool
is_access(const nir_intrinsic_instr *intr)
{
   return intr->intrinsic == nir_intrinsic_load_deref ||
          intr->intrinsic == nir_intrinsic_store_deref ||
          intr->intrinsic == nir_intrinsic_deref_atomic ||
          intr->intrinsic == nir_intrinsic_deref_atomic_swap;
}

/* Whether a use takes a pointer's value, rather than what it points to. */
static bool
escapes(nir_src *use)
{
   nir_instr *user = nir_src_use_instr(use);
   if (user->type == nir_instr_type_deref)
      return use != &nir_instr_as_deref(user)->parent;
   if (user->type != nir_instr_type_intrinsic)
      return true;
   nir_intrinsic_instr *intr = nir_instr_as_intrinsic(user);
   return use != &intr->src[0] ||
          !(is_access(intr) || intr->intrinsic == nir_intrinsic_deref_mode_is);
}

static nir_deref_instr *
as_tagged(nir_instr *instr)
{
   nir_deref_instr *deref = trefoil_as_deref(instr);
   return deref && !is_generic(deref) && deref->modes & TAGGED_MODES ? deref : NULL;
}

static bool
gather_escaping(nir_builder *b, nir_instr *instr, void *modes)
{
   nir_deref_instr *deref = as_tagged(instr);
   if (deref) {
      nir_foreach_use(use, &deref->def)
         *(nir_variable_mode *)modes |= escapes(use) ? deref->modes : 0;
   }
   return false;
}

/* Whether trefoil_tag_pointer made it. */
static bool
is_local_arg(nir_scalar value)
{
   if (!nir_scalar_is_alu(value) || nir_scalar_alu_op(value) != nir_op_pack_64_2x32_split)
      return false;
   const nir_scalar tag = nir_scalar_chase_alu_src(value, 1);
   return nir_scalar_is_const(tag) && nir_scalar_as_uint(tag) == tag_of(nir_var_mem_shared);
}

/* The address spaces that a value may point into. One from memory or arithmetic may be any of
 * `unknown`.
 */
static nir_variable_mode
trace(nir_def *def, nir_variable_mode unknown, struct set *seen)
{
   bool found;
   _mesa_set_search_or_add(seen, def, &found);
   if (found || nir_def_is_undef(def) ||
       (nir_def_is_const(def) && !nir_def_as_load_const(def)->value[0].u64))
      return 0;

   nir_variable_mode modes = 0;
   const nir_scalar scalar = nir_get_scalar(def, 0);
   if (nir_def_is_deref(def)) {
      nir_deref_instr *deref = nir_def_as_deref(def);
      modes = is_generic(deref) ? trace(deref->parent.ssa, unknown, seen) : deref->modes;
   } else if (nir_def_is_phi(def)) {
      nir_foreach_phi_src(source, nir_def_as_phi(def))
         modes |= trace(source->src.ssa, unknown, seen);
   } else if (nir_scalar_is_alu(scalar) && nir_scalar_alu_op(scalar) == nir_op_bcsel) {
      for (unsigned i = 1; i <= 2; i++)
         modes |= trace(nir_def_as_alu(def)->src[i].src.ssa, unknown, seen);
   } else if (nir_scalar_is_intrinsic(scalar) &&
              nir_scalar_intrinsic_op(scalar) == nir_intrinsic_load_kernel_input) {
      modes = nir_var_mem_global;
   } else if (is_local_arg(scalar)) {
      modes = nir_var_mem_shared;
   } else {
      modes = unknown;
   }
   return modes;
}

static bool
narrow(nir_builder *b, nir_instr *instr, void *unknown)
{
   nir_deref_instr *deref = trefoil_as_deref(instr);
   if (!deref || !is_generic(deref))
      return false;

   /* A parent comes before its children. */
   nir_deref_instr *parent = nir_deref_instr_parent(deref);
   struct set *seen = _mesa_pointer_set_create(NULL);
   const nir_variable_mode modes =
      parent ? parent->modes : trace(&deref->def, *(nir_variable_mode *)unknown, seen);
   ralloc_free(seen);
   deref->modes = modes & deref->modes ? modes & deref->modes : nir_var_mem_global;
   return true;
}

/* Gives each use that takes the pointer's value what `build_value` makes of the deref. */
static bool
replace_escapes(nir_builder *b, nir_deref_instr *deref,
                nir_def *(*build_value)(nir_builder *, nir_def *))
{
   struct util_dynarray uses;
   util_dynarray_init(&uses, NULL);
   nir_foreach_use(use, &deref->def) {
      if (escapes(use))
         util_dynarray_append(&uses, use);
   }

   const bool progress = uses.size != 0;
   if (progress) {
      b->cursor = nir_after_instr(&deref->instr);
      nir_def *value = build_value(b, &deref->def);
      util_dynarray_foreach(&uses, nir_src *, use)
         nir_src_rewrite(*use, value);
   }
   util_dynarray_fini(&uses);
   return progress;
}

/* A pointer that came from a value keeps that value's tag, so null stays null. */
static nir_def *
build_tagged(nir_builder *b, nir_def *pointer)
{
   nir_deref_instr *root = nir_def_as_deref(pointer);
   while (nir_deref_instr_parent(root))
      root = nir_deref_instr_parent(root);

   nir_def *tag = root->deref_type == nir_deref_type_var
                     ? nir_imm_int(b, tag_of(nir_def_as_deref(pointer)->modes))
                     : nir_unpack_64_2x32_split_y(b, root->parent.ssa);
   return nir_pack_64_2x32_split(b, nir_u2u32(b, pointer), tag);
}

static bool
tag_escapes(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *deref = as_tagged(instr);
   return deref && replace_escapes(b, deref, build_tagged);
}

static nir_def *
points_into(nir_builder *b, nir_def *pointer, nir_variable_mode mode)
{
   if (mode == nir_var_mem_global) {
      return nir_inot(b, nir_ior(b, points_into(b, pointer, nir_var_mem_shared),
                                 points_into(b, pointer, nir_var_function_temp)));
   }
   return nir_ieq_imm(b, nir_unpack_64_2x32_split_y(b, pointer), tag_of(mode));
}

/* Nothing else can see private memory, and NIR has no atomics for it. */
static nir_def *
build_private_atomic(nir_builder *b, nir_intrinsic_instr *intr, nir_deref_instr *deref)
{
   nir_def *old = nir_load_deref(b, deref);
   nir_def *value = intr->src[1].ssa;
   const nir_op op = nir_atomic_op_to_alu(nir_intrinsic_atomic_op(intr));
   if (intr->intrinsic == nir_intrinsic_deref_atomic_swap)
      value = nir_bcsel(b, nir_ieq(b, old, value), intr->src[2].ssa, old);
   else if (op != nir_num_opcodes)
      value = nir_build_alu2(b, op, old, value);
   nir_store_deref(b, deref, value, 1);
   return old;
}

/* Gives the access's result, if it has one. */
static nir_def *
build_access(nir_builder *b, nir_intrinsic_instr *intr, nir_variable_mode modes)
{
   nir_deref_instr *pointer = nir_src_as_deref(intr->src[0]);
   if (util_bitcount(modes) > 1) {
      const nir_variable_mode first =
         modes & nir_var_mem_shared ? nir_var_mem_shared : nir_var_function_temp;
      nir_push_if(b, points_into(b, &pointer->def, first));
      nir_def *if_so = build_access(b, intr, first);
      nir_push_else(b, NULL);
      nir_def *if_not = build_access(b, intr, modes & ~first);
      nir_pop_if(b, NULL);
      return if_so ? nir_if_phi(b, if_so, if_not) : NULL;
   }

   /* The move hides the generic pointer, whose arithmetic is done as a global one's. */
   uint32_t align_mul = 0;
   uint32_t align_offset = 0;
   nir_get_explicit_deref_align(pointer, true, &align_mul, &align_offset);
   nir_deref_instr *deref =
      nir_build_deref_cast_with_alignment(b, nir_mov(b, &pointer->def), modes, pointer->type, 0,
                                          align_mul, align_offset);

   if (modes == nir_var_function_temp && nir_intrinsic_has_atomic_op(intr))
      return build_private_atomic(b, intr, deref);

   nir_intrinsic_instr *copy = nir_instr_as_intrinsic(nir_instr_clone(b->shader, &intr->instr));
   copy->src[0] = nir_src_for_ssa(&deref->def);
   nir_builder_instr_insert(b, &copy->instr);
   return nir_instr_def(&copy->instr);
}

static bool
lower_use(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   b->cursor = nir_before_instr(&intr->instr);
   if (intr->intrinsic == nir_intrinsic_deref_mode_is) {
      nir_deref_instr *deref = nir_src_as_deref(intr->src[0]);
      const nir_variable_mode mode = nir_intrinsic_memory_modes(intr) & deref->modes;
      nir_def_replace(&intr->def, mode && is_generic(deref) ? points_into(b, &deref->def, mode)
                                                            : nir_imm_bool(b, mode));
      return true;
   }

   if (!is_access(intr))
      return false;
   nir_deref_instr *deref = nir_src_as_deref(intr->src[0]);
   if (!is_generic(deref) &&
       !(deref->modes == nir_var_function_temp && nir_intrinsic_has_atomic_op(intr)))
      return false;

   nir_def *result = build_access(b, intr, deref->modes);
   if (result)
      nir_def_rewrite_uses(&intr->def, result);
   nir_instr_remove(&intr->instr);
   return true;
}

static bool
make_global(nir_builder *b, nir_instr *instr, void *data)
{
   if (instr->type != nir_instr_type_deref || !is_generic(nir_instr_as_deref(instr)))
      return false;
   nir_instr_as_deref(instr)->modes = nir_var_mem_global;
   return true;
}

bool
trefoil_lower_generic_pointers(nir_shader *nir)
{
   /* A local argument is a value from the start, and may get anywhere without a deref. */
   nir_variable_mode unknown =
      nir_var_mem_global | (nir->info.cs.has_variable_shared_mem ? nir_var_mem_shared : 0);
   nir_shader_instructions_pass(nir, gather_escaping, nir_metadata_all, &unknown);

   bool progress = nir_shader_instructions_pass(nir, narrow, nir_metadata_control_flow, &unknown);
   progress |= nir_shader_instructions_pass(nir, tag_escapes, nir_metadata_control_flow, NULL);
   progress |= nir_shader_intrinsics_pass(nir, lower_use, nir_metadata_none, NULL);

   return nir_shader_instructions_pass(nir, make_global, nir_metadata_control_flow, NULL) ||
          progress;
}

static nir_def *
add_to_offset(nir_builder *b, nir_def *pointer, int amount)
{
   return nir_u2uN(b, nir_iadd_imm(b, nir_u2u32(b, pointer), amount), pointer->bit_size);
}

nir_def *
trefoil_bias_pointer(nir_builder *b, nir_def *offset)
{
   return add_to_offset(b, offset, BIAS);
}

static bool
bias_deref(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *deref = as_tagged(instr);
   if (!deref)
      return false;

   const bool is_from_value =
      deref->deref_type == nir_deref_type_cast && !nir_deref_instr_parent(deref);
   if (is_from_value) {
      b->cursor = nir_before_instr(instr);
      nir_src_rewrite(&deref->parent, add_to_offset(b, deref->parent.ssa, -BIAS));
   }
   return replace_escapes(b, deref, trefoil_bias_pointer) || is_from_value;
}

bool
trefoil_bias_pointers(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, bias_deref, nir_metadata_control_flow, NULL);
}
