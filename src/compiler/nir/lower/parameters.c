/* Changing what functions take.
 *
 * OpenCL C 1.2 has no global variables, so large programs hand dozens of the kernel's arguments
 * down through every call.
 */

#include "calls.h"

/* The classes that parameters are packed in: 8, 16, 32 and 64 bits. */
#define NUM_SIZES 4

/* More than the components of all OpenCL's built-in variables. */
#define MAX_SYSTEM_COMPONENTS 64

/* Gives a ralloc context that maps each of the functions to a util_dynarray of its calls. */
static struct hash_table *
find_calls(const struct util_dynarray *functions)
{
   struct hash_table *calls = _mesa_pointer_hash_table_create(NULL);
   util_dynarray_foreach(functions, nir_function *, function) {
      struct util_dynarray *own = ralloc(calls, struct util_dynarray);
      util_dynarray_init(own, calls);
      _mesa_hash_table_insert(calls, *function, own);

      nir_foreach_block(block, (*function)->impl) {
         nir_foreach_instr(instr, block) {
            nir_call_instr *call = trefoil_as_call(instr);
            if (call) {
               struct util_dynarray *others = _mesa_hash_table_search(calls, call->callee)->data;
               util_dynarray_append(others, call);
            }
         }
      }
   }
   return calls;
}

static nir_intrinsic_instr *
as_intrinsic(nir_instr *instr, nir_intrinsic_op op)
{
   const bool matches =
      instr->type == nir_instr_type_intrinsic && nir_instr_as_intrinsic(instr)->intrinsic == op;
   return matches ? nir_instr_as_intrinsic(instr) : NULL;
}

/* Skips the casts that do not change a pointer's address space, or that are of an image. */
static nir_instr *
origin(nir_def *def)
{
   for (;;) {
      const nir_deref_instr *cast = trefoil_as_deref(nir_def_instr(def));
      const nir_deref_instr *parent =
         cast && cast->deref_type == nir_deref_type_cast ? nir_src_as_deref(cast->parent) : NULL;
      if (!parent || (parent->modes != cast->modes && !trefoil_is_opaque(parent->type)))
         return nir_def_instr(def);
      def = cast->parent.ssa;
   }
}

/* Whether two values are equal wherever they are, and so can be made again in any function. */
static bool
is_same_everywhere(nir_def *first, nir_def *second)
{
   nir_instr *a = origin(first), *b = origin(second);
   if (a->type != b->type)
      return false;
   if (a->type == nir_instr_type_load_const)
      return nir_instrs_equal(a, b);

   if (a->type == nir_instr_type_deref) {
      const nir_deref_instr *x = nir_instr_as_deref(a), *y = nir_instr_as_deref(b);
      if (x->deref_type != y->deref_type || x->modes != y->modes)
         return false;
      if (x->deref_type == nir_deref_type_cast)
         return is_same_everywhere(x->parent.ssa, y->parent.ssa);
      return x->deref_type == nir_deref_type_var && x->var == y->var && trefoil_is_opaque(x->type);
   }

   const nir_intrinsic_instr *x = as_intrinsic(a, nir_intrinsic_load_kernel_input);
   const nir_intrinsic_instr *y = as_intrinsic(b, nir_intrinsic_load_kernel_input);
   return x && y && nir_intrinsic_base(x) == nir_intrinsic_base(y) &&
          x->def.bit_size == y->def.bit_size && is_same_everywhere(x->src[0].ssa, y->src[0].ssa);
}

/* Makes such a value again. */
static nir_def *
rebuild(nir_builder *b, nir_def *def)
{
   nir_instr *instr = origin(def);
   const nir_deref_instr *deref = trefoil_as_deref(instr);
   if (deref && deref->deref_type == nir_deref_type_var)
      return &nir_build_deref_var(b, deref->var)->def;
   if (deref) {
      nir_def *parent = rebuild(b, deref->parent.ssa);
      const unsigned stride = deref->cast.ptr_stride;
      return &nir_build_deref_cast(b, parent, deref->modes, deref->type, stride)->def;
   }
   if (instr->type == nir_instr_type_load_const) {
      const nir_load_const_instr *constant = nir_instr_as_load_const(instr);
      return nir_build_imm(b, constant->def.num_components, constant->def.bit_size,
                           constant->value);
   }
   const nir_intrinsic_instr *input = nir_instr_as_intrinsic(instr);
   return trefoil_load_input(b, nir_intrinsic_base(input), nir_src_as_uint(input->src[0]),
                             input->def.num_components, input->def.bit_size);
}

static bool
propagate_argument(nir_builder *b, nir_intrinsic_instr *load, void *data)
{
   const struct util_dynarray *calls = data;
   if (load->intrinsic != nir_intrinsic_load_param)
      return false;

   const unsigned index = nir_intrinsic_param_idx(load);
   nir_def *first = (*util_dynarray_element(calls, nir_call_instr *, 0))->params[index].ssa;
   util_dynarray_foreach(calls, nir_call_instr *, call) {
      if (!is_same_everywhere(first, (*call)->params[index].ssa))
         return false;
   }
   b->cursor = nir_before_instr(&load->instr);
   nir_def_replace(&load->def, rebuild(b, first));
   return true;
}

/* Gives a ralloc'd flag for each parameter. */
static bool *
find_used_params(const nir_function *function)
{
   bool *is_used = rzalloc_array(NULL, bool, function->num_params);
   nir_foreach_block(block, function->impl) {
      nir_foreach_instr(instr, block) {
         const nir_intrinsic_instr *load = as_intrinsic(instr, nir_intrinsic_load_param);
         if (load)
            is_used[nir_intrinsic_param_idx(load)] = true;
      }
   }
   return is_used;
}

/* Lets DCE remove what the callers compute for nothing. */
static void
pass_undefs(const nir_function *function, const struct util_dynarray *calls)
{
   bool *is_used = find_used_params(function);
   util_dynarray_foreach(calls, nir_call_instr *, call) {
      nir_builder b = nir_builder_at(nir_before_instr(&(*call)->instr));
      for (unsigned i = 0; i < function->num_params; i++) {
         const nir_parameter *param = &function->params[i];
         if (!is_used[i] && !param->is_return) {
            nir_def *undef = nir_undef(&b, param->num_components, param->bit_size);
            nir_src_rewrite(&(*call)->params[i], undef);
         }
      }
   }
   ralloc_free(is_used);
}

void
trefoil_propagate_arguments(const struct util_dynarray *functions)
{
   struct hash_table *calls = find_calls(functions);
   util_dynarray_foreach_reverse(functions, nir_function *, function) {
      struct util_dynarray *own = _mesa_hash_table_search(calls, *function)->data;
      if (own->size) {
         nir_function_intrinsics_pass((*function)->impl, propagate_argument,
                                      nir_metadata_control_flow, own);
         pass_undefs(*function, own);
      }
   }
   ralloc_free(calls);
}

bool
trefoil_can_fit_parameters(const nir_function *function)
{
   bool *is_used = find_used_params(function);
   unsigned components = MAX_SYSTEM_COMPONENTS;
   for (unsigned i = 0; i < function->num_params; i++)
      components += is_used[i] ? function->params[i].num_components : 0;
   ralloc_free(is_used);
   return components / NIR_MAX_VEC_COMPONENTS + NUM_SIZES <= TREFOIL_MAX_PARAMS;
}

/* What a function needs from its callers: one of its old parameters, or else a system value. */
struct value {
   unsigned param;
   nir_variable *system_value;
   unsigned num_components;
   unsigned bit_size;

   /* Where each component is among the new parameters. */
   struct {
      unsigned param;
      unsigned component;
   } places[NIR_MAX_VEC_COMPONENTS];

   /* What takes the place of each instruction that reads it. */
   nir_def *replacement;
};

static bool
is_system_value(const nir_deref_instr *deref)
{
   return deref && deref->deref_type == nir_deref_type_var &&
          deref->var->data.mode == nir_var_system_value;
}

static bool
is_read_by(const struct value *value, nir_instr *instr)
{
   const nir_deref_instr *deref = trefoil_as_deref(instr);
   const nir_intrinsic_instr *load = as_intrinsic(instr, nir_intrinsic_load_param);
   return value->system_value ? is_system_value(deref) && deref->var == value->system_value
                              : load && nir_intrinsic_param_idx(load) == value->param;
}

static struct value *
find_value(const struct util_dynarray *values, nir_instr *instr)
{
   util_dynarray_foreach(values, struct value, value) {
      if (is_read_by(value, instr))
         return value;
   }
   return NULL;
}

/* Appends each instruction that reads a value to `readers`, and each `struct value` once. */
static void
gather_values(nir_function_impl *impl, struct util_dynarray *values, struct util_dynarray *readers)
{
   nir_foreach_block(block, impl) {
      nir_foreach_instr(instr, block) {
         const nir_deref_instr *deref = trefoil_as_deref(instr);
         const nir_intrinsic_instr *load = as_intrinsic(instr, nir_intrinsic_load_param);
         struct value value = {0};
         if (load) {
            value.param = nir_intrinsic_param_idx(load);
            value.num_components = load->def.num_components;
            value.bit_size = load->def.bit_size;
         } else if (is_system_value(deref)) {
            value.system_value = deref->var;
            value.num_components = glsl_get_vector_elements(deref->type);
            value.bit_size = glsl_get_bit_size(deref->type);
         } else {
            continue;
         }
         util_dynarray_append(readers, instr);
         if (!find_value(values, instr))
            util_dynarray_append(values, value);
      }
   }
}

/* Each value gets a parameter of its own, or if they are too many, they are packed in vectors. */
static void
lay_out_params(nir_function *function, struct util_dynarray *values)
{
   const unsigned num_values = util_dynarray_num_elements(values, struct value);
   nir_parameter *params = rzalloc_array(function->shader, nir_parameter, TREFOIL_MAX_PARAMS);
   unsigned num_params = 0;
   nir_parameter *open[NUM_SIZES] = {0};
   util_dynarray_foreach(values, struct value, value) {
      const unsigned bit_size = value->bit_size == 1 ? 32 : value->bit_size;
      nir_parameter **param = &open[util_logbase2(bit_size / 8)];
      if (num_values <= TREFOIL_MAX_PARAMS)
         *param = NULL;

      for (unsigned i = 0; i < value->num_components; i++) {
         if (!*param || (*param)->num_components == NIR_MAX_VEC_COMPONENTS) {
            assert(num_params < TREFOIL_MAX_PARAMS);
            *param = &params[num_params++];
            (*param)->bit_size = bit_size;
         }
         value->places[i].param = *param - params;
         value->places[i].component = (*param)->num_components++;
      }
   }

   /* NIR has vectors of five, but gallivm does not. */
   for (unsigned i = 0; i < num_params; i++) {
      if (params[i].num_components > 4)
         params[i].num_components = util_next_power_of_two(params[i].num_components);
   }
   function->params = params;
   function->num_params = num_params;
}

/* NIR does not merge two loads of a parameter, nor take the pointers that they give for equal. So
 * each value is read once, at the start.
 */
static nir_def *
read_new_params(nir_builder *b, const struct value *value)
{
   nir_def *components[NIR_MAX_VEC_COMPONENTS];
   for (unsigned i = 0; i < value->num_components; i++) {
      nir_def *param = nir_load_param(b, value->places[i].param);
      components[i] = nir_channel(b, param, value->places[i].component);
   }
   nir_def *result = nir_vec(b, components, value->num_components);
   if (value->bit_size == 1)
      result = nir_i2b(b, result);

   if (value->system_value) {
      nir_variable *copy = nir_local_variable_create(b->impl, value->system_value->type, NULL);
      nir_store_var(b, copy, result, ~0);
      result = &nir_build_deref_var(b, copy)->def;
   }
   return result;
}

static void
pass_new_params(const struct util_dynarray *values, nir_call_instr *call)
{
   nir_builder b = nir_builder_at(nir_before_instr(&call->instr));
   nir_def *components[TREFOIL_MAX_PARAMS][NIR_MAX_VEC_COMPONENTS] = {0};
   util_dynarray_foreach(values, struct value, value) {
      nir_def *def = value->system_value ? nir_load_var(&b, value->system_value)
                                         : call->params[value->param].ssa;
      if (def->bit_size == 1)
         def = nir_b2i32(&b, def);
      for (unsigned i = 0; i < value->num_components; i++)
         components[value->places[i].param][value->places[i].component] = nir_channel(&b, def, i);
   }

   nir_def *args[TREFOIL_MAX_PARAMS];
   for (unsigned i = 0; i < call->callee->num_params; i++) {
      const nir_parameter *param = &call->callee->params[i];
      for (unsigned c = 0; c < param->num_components; c++)
         components[i][c] = components[i][c] ?: nir_imm_zero(&b, 1, param->bit_size);
      args[i] = nir_vec(&b, components[i], param->num_components);
   }
   nir_build_call(&b, call->callee, call->callee->num_params, args);
   nir_instr_remove(&call->instr);
   nir_progress(true, b.impl, nir_metadata_control_flow);
}

void
trefoil_fit_parameters(const struct util_dynarray *functions)
{
   struct hash_table *calls = find_calls(functions);
   util_dynarray_foreach(functions, nir_function *, entry) {
      nir_function *function = *entry;
      if (function->is_entrypoint)
         continue;

      struct util_dynarray values, readers;
      util_dynarray_init(&values, calls);
      util_dynarray_init(&readers, calls);
      gather_values(function->impl, &values, &readers);
      lay_out_params(function, &values);

      nir_builder b = nir_builder_at(nir_before_impl(function->impl));
      util_dynarray_foreach(&values, struct value, value)
         value->replacement = read_new_params(&b, value);
      util_dynarray_foreach(&readers, nir_instr *, reader)
         nir_def_replace(nir_instr_def(*reader), find_value(&values, *reader)->replacement);
      nir_progress(true, function->impl, nir_metadata_control_flow);

      struct util_dynarray *own = _mesa_hash_table_search(calls, function)->data;
      util_dynarray_foreach(own, nir_call_instr *, call)
         pass_new_params(&values, *call);
   }
   ralloc_free(calls);
}
