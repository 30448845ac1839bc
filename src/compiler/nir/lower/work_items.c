/* The work-item functions, from the driver's workgroup and local ids and from inputs. */

#include "passes.h"

static nir_def *
load_sizes(nir_builder *b, enum trefoil_hidden_input input)
{
   return trefoil_load_input(b, input, 0, 3, nir_get_ptr_bitsize(b->shader));
}

/* A fixed block promises ids that fit 32 bits. Otherwise they have the width of an address, which
 * the driver's own ids do not.
 */
static nir_def *
widen(nir_builder *b, nir_def *value, const struct trefoil_lower_options *options)
{
   return nir_u2uN(b, value, options->block[0] ? 32 : nir_get_ptr_bitsize(b->shader));
}

static nir_def *
enqueued_block(nir_builder *b, const struct trefoil_lower_options *options)
{
   return options->non_uniform ? trefoil_load_input(b, TREFOIL_INPUT_ENQUEUED_BLOCK, 0, 3, 32)
                               : nir_load_workgroup_size(b);
}

static nir_def *
workgroup_id(nir_builder *b, const struct trefoil_lower_options *options)
{
   nir_def *id = widen(b, nir_load_workgroup_id(b), options);
   return options->block[0] ? id : nir_iadd(b, id, load_sizes(b, TREFOIL_INPUT_GROUP_OFFSET));
}

static nir_def *
global_size(nir_builder *b, const struct trefoil_lower_options *options)
{
   if (options->non_uniform)
      return load_sizes(b, TREFOIL_INPUT_GLOBAL_SIZE);
   return nir_imul(b, widen(b, load_sizes(b, TREFOIL_INPUT_GROUP_COUNT), options),
                   widen(b, enqueued_block(b, options), options));
}

static nir_def *
global_offset(nir_builder *b, const struct trefoil_lower_options *options)
{
   return options->block[0] ? nir_imm_zero(b, 3, 32) : load_sizes(b, TREFOIL_INPUT_GLOBAL_OFFSET);
}

static nir_def *
id_from_zero(nir_builder *b, const struct trefoil_lower_options *options)
{
   nir_def *first =
      nir_imul(b, workgroup_id(b, options), widen(b, enqueued_block(b, options), options));
   return nir_iadd(b, first, widen(b, nir_load_local_invocation_id(b), options));
}

static nir_def *
linear_id(nir_builder *b, const struct trefoil_lower_options *options)
{
   nir_def *id = nir_u2uN(b, id_from_zero(b, options), nir_get_ptr_bitsize(b->shader));
   nir_def *size = nir_u2uN(b, global_size(b, options), id->bit_size);
   nir_def *index = nir_channel(b, id, 2);
   for (int axis = 1; axis >= 0; axis--)
      index = nir_iadd(b, nir_imul(b, index, nir_channel(b, size, axis)), nir_channel(b, id, axis));
   return index;
}

static nir_def *
invocations_in(nir_builder *b, nir_def *block)
{
   return nir_imul(b, nir_imul(b, nir_channel(b, block, 0), nir_channel(b, block, 1)),
                   nir_channel(b, block, 2));
}

static nir_def *
enqueued_subgroups(nir_builder *b, const struct trefoil_lower_options *options)
{
   nir_def *last = nir_iadd_imm(b, invocations_in(b, enqueued_block(b, options)), -1);
   return nir_iadd_imm(b, nir_udiv(b, last, nir_load_subgroup_size(b)), 1);
}

/* The last subgroup has whatever invocations are left. */
static nir_def *
own_subgroup_size(nir_builder *b)
{
   nir_def *full = nir_load_subgroup_size(b);
   nir_def *earlier = nir_imul(b, nir_load_subgroup_id(b), full);
   return nir_umin(b, full, nir_isub(b, invocations_in(b, nir_load_workgroup_size(b)), earlier));
}

static bool
is_named(const nir_variable *var, const char *name)
{
   return var->name && !strcmp(var->name, name);
}

static nir_def *
build_work_item(nir_builder *b, const nir_variable *var,
                const struct trefoil_lower_options *options)
{
   switch (var->data.location) {
   case SYSTEM_VALUE_WORK_DIM:
      return trefoil_load_input(b, TREFOIL_INPUT_WORK_DIM, 0, 1, 32);
   case SYSTEM_VALUE_NUM_WORKGROUPS:
      return load_sizes(b, TREFOIL_INPUT_GROUP_COUNT);
   case SYSTEM_VALUE_WORKGROUP_ID:
      return workgroup_id(b, options);
   case SYSTEM_VALUE_GLOBAL_GROUP_SIZE:
      return global_size(b, options);
   case SYSTEM_VALUE_BASE_GLOBAL_INVOCATION_ID:
      return global_offset(b, options);
   case SYSTEM_VALUE_GLOBAL_INVOCATION_ID:
      return nir_iadd(b, id_from_zero(b, options), global_offset(b, options));
   case SYSTEM_VALUE_GLOBAL_INVOCATION_INDEX:
      return linear_id(b, options);
   case SYSTEM_VALUE_WORKGROUP_SIZE:
      return is_named(var, TREFOIL_NAME_ENQUEUED) ? enqueued_block(b, options) : NULL;
   case SYSTEM_VALUE_NUM_SUBGROUPS:
      return is_named(var, TREFOIL_NAME_ENQUEUED) && options->non_uniform
                ? enqueued_subgroups(b, options)
                : NULL;
   case SYSTEM_VALUE_SUBGROUP_SIZE:
      return is_named(var, TREFOIL_NAME_OWN_SUBGROUP) ? own_subgroup_size(b) : NULL;
   default:
      return NULL;
   }
}

static bool
copy_built_in(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *deref = trefoil_as_deref(instr);
   if (!deref || deref->deref_type != nir_deref_type_var || deref->modes != nir_var_system_value ||
       !nir_deref_instr_has_complex_use(deref, 0))
      return false;

   b->cursor = nir_before_instr(instr);
   nir_variable *copy = nir_local_variable_create(b->impl, deref->type, NULL);
   nir_store_var(b, copy, nir_load_var(b, deref->var), ~0);
   nir_def_replace(&deref->def, &nir_build_deref_var(b, copy)->def);
   return true;
}

bool
trefoil_copy_cast_built_ins(nir_shader *nir)
{
   if (!nir_shader_instructions_pass(nir, copy_built_in, nir_metadata_control_flow, NULL))
      return false;
   nir_opt_copy_prop(nir);
   nir_fixup_deref_modes(nir);
   return true;
}

static bool
lower_work_item(nir_builder *b, nir_intrinsic_instr *intr, void *options)
{
   if (intr->intrinsic != nir_intrinsic_load_deref)
      return false;
   nir_deref_instr *deref = nir_src_as_deref(intr->src[0]);
   nir_variable *var = nir_deref_instr_get_variable(deref);
   if (!var || var->data.mode != nir_var_system_value)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   nir_def *value = build_work_item(b, var, options);
   if (!value)
      return false;
   if (deref->deref_type == nir_deref_type_array)
      value = nir_vector_extract(b, value, deref->arr.index.ssa);
   nir_def_replace(&intr->def, nir_u2uN(b, value, intr->def.bit_size));
   return true;
}

bool
trefoil_lower_work_items(nir_shader *nir, const struct trefoil_lower_options *options)
{
   return nir_shader_intrinsics_pass(nir, lower_work_item, nir_metadata_control_flow,
                                     (void *)options);
}
