/* Private and local pointers that lack the alignment of their type.
 *
 * `*(uint *)(bytes + i)` is undefined in C unless the address is aligned, but CPUs get it right and
 * programs rely on that. Most drivers round such an offset down without a word.
 *
 * So the alignment that an access claims is not trusted. This pass works out the alignment of each
 * pointer from how it was computed, which proves nearly every access right. The others test their
 * address at run time, and go byte by byte if they have to.
 */

#include "passes.h"

#define OFFSET_MODES (nir_var_mem_shared | nir_var_function_temp)

/* No component needs more than 8 bytes of alignment. */
#define ENOUGH_ZEROS 3

/* How many of a value's lowest bits are known to be zero. An argument or a loaded value may be any
 * integer, but if it is used as a pointer, it is one that the host or the kernel has made.
 */
struct zeros {
   uint8_t as_integer;
   uint8_t as_pointer;
   bool from_address;
};

static const struct zeros ALL_ZEROS = {ENOUGH_ZEROS, ENOUGH_ZEROS};

struct function {
   struct zeros *defs;
   /* parameters.c may pack several pointers in one vector, so each component has its own count. */
   struct zeros *params;
};

/* The analysis starts from the best case, and lowers its counts until they hold. */
struct analysis {
   const struct trefoil_lower_options *options;
   struct hash_table *functions;
   /* For any pointer that the kernel stores to memory. */
   struct zeros stored;
   bool changed;
};

static struct function *
function_of(const struct analysis *analysis, const nir_function *function)
{
   return _mesa_hash_table_search(analysis->functions, function)->data;
}

static struct zeros
exactly(unsigned count)
{
   return (struct zeros){MIN2(count, ENOUGH_ZEROS), MIN2(count, ENOUGH_ZEROS)};
}

static unsigned
trailing_zeros(uint64_t value)
{
   return ffsll(value | BITFIELD64_BIT(ENOUGH_ZEROS)) - 1;
}

static struct zeros
either(struct zeros a, struct zeros b)
{
   return (struct zeros){
      .as_integer = MIN2(a.as_integer, b.as_integer),
      .as_pointer = MIN2(a.as_pointer, b.as_pointer),
      .from_address = a.from_address || b.from_address,
   };
}

static void
update(struct analysis *analysis, struct zeros *known, struct zeros found)
{
   const struct zeros both = either(*known, found);
   analysis->changed |= memcmp(known, &both, sizeof(both)) != 0;
   *known = both;
}

static struct zeros *
param_zeros(const struct function *function, unsigned index)
{
   return &function->params[index * NIR_MAX_VEC_COMPONENTS];
}

static struct zeros
component_zeros(const struct function *function, nir_def *def, unsigned component)
{
   const nir_scalar scalar = nir_scalar_resolved(def, component);
   if (nir_scalar_is_intrinsic(scalar) &&
       nir_scalar_intrinsic_op(scalar) == nir_intrinsic_load_param) {
      const unsigned index = nir_intrinsic_param_idx(nir_def_as_intrinsic(scalar.def));
      return param_zeros(function, index)[scalar.comp];
   }
   return function->defs[scalar.def->index];
}

static unsigned
deref_zeros(nir_deref_instr *deref, const struct zeros *defs)
{
   if (deref->deref_type == nir_deref_type_var)
      return trailing_zeros(deref->var->data.driver_location);

   unsigned step = ENOUGH_ZEROS;
   if (deref->deref_type == nir_deref_type_struct) {
      const glsl_type *type = nir_deref_instr_parent(deref)->type;
      step = trailing_zeros(glsl_get_struct_field_offset(type, deref->strct.index));
   } else if (deref->deref_type != nir_deref_type_cast) {
      step = trailing_zeros(nir_deref_instr_array_stride(deref)) +
             defs[deref->arr.index.ssa->index].as_integer;
   }
   return MIN2(defs[deref->parent.ssa->index].as_pointer, step);
}

static struct zeros
alu_zeros(nir_alu_instr *alu, const struct function *function)
{
   struct zeros src[NIR_ALU_MAX_INPUTS] = {0};
   bool from_address = false;
   for (unsigned i = 0; i < nir_op_infos[alu->op].num_inputs; i++) {
      src[i] = ALL_ZEROS;
      for (unsigned c = 0; c < nir_ssa_alu_instr_src_components(alu, i); c++) {
         const nir_alu_src *source = &alu->src[i];
         src[i] = either(src[i], component_zeros(function, source->src.ssa, source->swizzle[c]));
      }
      from_address |= src[i].from_address && alu->def.bit_size > 1;
   }

   unsigned count = 0;
   switch (alu->op) {
   case nir_op_mov:
   case nir_op_i2i32:
   case nir_op_i2i64:
   case nir_op_u2u32:
   case nir_op_u2u64:
   case nir_op_pack_64_2x32_split:
   case nir_op_unpack_64_2x32_split_x:
      return src[0];
   case nir_op_bcsel:
      return either(src[1], src[2]);
   case nir_op_iadd:
   case nir_op_ior:
   case nir_op_isub:
   case nir_op_ixor:
      /* With a constant for one term, the other must be the pointer. */
      if (nir_src_is_const(alu->src[0].src) || nir_src_is_const(alu->src[1].src))
         return either(src[0], src[1]);
      count = MIN2(src[0].as_integer, src[1].as_integer);
      break;
   case nir_op_iand:
      count = MAX2(src[0].as_integer, src[1].as_integer);
      break;
   case nir_op_imul:
      count = src[0].as_integer + src[1].as_integer;
      break;
   case nir_op_ineg:
      count = src[0].as_integer;
      break;
   case nir_op_ishl:
      count = src[0].as_integer;
      if (alu->def.num_components == 1 && nir_src_is_const(alu->src[1].src))
         count += nir_alu_src_as_uint(alu->src[1]) % alu->def.bit_size;
      break;
   default:
      break;
   }

   struct zeros result = exactly(count);
   result.from_address = from_address;
   return result;
}

static struct zeros
input_zeros(unsigned input, const struct trefoil_lower_options *options)
{
   const uint32_t local_align =
      input < TREFOIL_FIRST_ARG_INPUT
         ? 0
         : options->local_align[(input - TREFOIL_FIRST_ARG_INPUT) / TREFOIL_INPUTS_PER_ARG];
   if (local_align)
      return exactly(trailing_zeros(local_align));
   return (struct zeros){.as_pointer = ENOUGH_ZEROS};
}

static struct zeros
def_zeros(const struct analysis *analysis, const struct function *function, nir_instr *instr)
{
   struct zeros result = ALL_ZEROS;
   switch (instr->type) {
   case nir_instr_type_undef:
      return result;
   case nir_instr_type_load_const: {
      const nir_load_const_instr *constant = nir_instr_as_load_const(instr);
      for (unsigned i = 0; i < constant->def.num_components; i++) {
         const uint64_t value = nir_const_value_as_uint(constant->value[i], constant->def.bit_size);
         result = either(result, exactly(trailing_zeros(value)));
      }
      return result;
   }
   case nir_instr_type_phi:
      nir_foreach_phi_src(source, nir_instr_as_phi(instr))
         result = either(result, function->defs[source->src.ssa->index]);
      return result;
   case nir_instr_type_alu:
      return alu_zeros(nir_instr_as_alu(instr), function);
   case nir_instr_type_deref:
      if (!nir_deref_mode_may_be(nir_instr_as_deref(instr), OFFSET_MODES))
         return (struct zeros){.as_pointer = ENOUGH_ZEROS};
      result = exactly(deref_zeros(nir_instr_as_deref(instr), function->defs));
      result.from_address = true;
      return result;
   case nir_instr_type_intrinsic: {
      const nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
      if (intr->intrinsic == nir_intrinsic_load_param) {
         for (unsigned i = 0; i < intr->def.num_components; i++)
            result = either(result, param_zeros(function, nir_intrinsic_param_idx(intr))[i]);
         return result;
      }
      if (intr->intrinsic == nir_intrinsic_load_kernel_input)
         return input_zeros(nir_intrinsic_base(intr), analysis->options);
      return (struct zeros){.as_pointer = analysis->stored.as_pointer};
   }
   default:
      return exactly(0);
   }
}

static bool
analyse(nir_builder *b, nir_instr *instr, void *data)
{
   struct analysis *analysis = data;
   const struct function *function = function_of(analysis, b->impl->function);
   const nir_def *def = nir_instr_def(instr);
   if (def) {
      update(analysis, &function->defs[def->index], def_zeros(analysis, function, instr));
   } else if (instr->type == nir_instr_type_call) {
      const nir_call_instr *call = nir_instr_as_call(instr);
      for (unsigned i = 0; i < call->num_params; i++) {
         struct zeros *param = param_zeros(function_of(analysis, call->callee), i);
         for (unsigned c = 0; c < nir_src_num_components(call->params[i]); c++)
            update(analysis, &param[c], component_zeros(function, call->params[i].ssa, c));
      }
   } else if (instr->type == nir_instr_type_intrinsic &&
              nir_instr_as_intrinsic(instr)->intrinsic == nir_intrinsic_store_deref) {
      const struct zeros value = function->defs[nir_instr_as_intrinsic(instr)->src[1].ssa->index];
      if (value.from_address)
         update(analysis, &analysis->stored, value);
   }
   return false;
}

/* The alignment that a driver may count on for an access. Narrow vectors may move as dwords. */
static unsigned
assumed_alignment(nir_deref_instr *deref)
{
   const unsigned component = glsl_get_bit_size(deref->type) / 8;
   uint32_t align_mul, align_offset;
   if (!nir_get_explicit_deref_align(deref, true, &align_mul, &align_offset))
      return MAX2(component, 1);

   const unsigned size = util_next_power_of_two(component * glsl_get_components(deref->type));
   return MIN3(nir_combined_align(align_mul, align_offset), MAX2(component, 4), size);
}

static bool
is_unproven(nir_instr *instr, const struct zeros *defs)
{
   if (instr->type != nir_instr_type_intrinsic)
      return false;
   const nir_intrinsic_instr *intr = nir_instr_as_intrinsic(instr);
   if (intr->intrinsic != nir_intrinsic_load_deref && intr->intrinsic != nir_intrinsic_store_deref)
      return false;

   nir_deref_instr *deref = nir_src_as_deref(intr->src[0]);
   return nir_deref_mode_may_be(deref, OFFSET_MODES) &&
          1u << defs[deref->def.index].as_pointer < assumed_alignment(deref);
}

/* Gives the access's result, if it has one. */
static nir_def *
repeat_access(nir_builder *b, nir_intrinsic_instr *access, unsigned alignment)
{
   nir_deref_instr *deref = nir_src_as_deref(access->src[0]);
   deref =
      nir_build_deref_cast_with_alignment(b, &deref->def, deref->modes, deref->type, 0, alignment, 0);

   nir_intrinsic_instr *copy = nir_instr_as_intrinsic(nir_instr_clone(b->shader, &access->instr));
   copy->src[0] = nir_src_for_ssa(&deref->def);
   nir_builder_instr_insert(b, &copy->instr);
   return nir_instr_def(&copy->instr);
}

static void
test_at_run_time(nir_builder *b, nir_intrinsic_instr *access)
{
   nir_deref_instr *deref = nir_src_as_deref(access->src[0]);
   const unsigned alignment = assumed_alignment(deref);

   b->cursor = nir_before_instr(&access->instr);
   nir_push_if(b, nir_test_mask(b, nir_u2u32(b, &deref->def), alignment - 1));
   nir_def *if_misaligned = repeat_access(b, access, 1);
   nir_push_else(b, NULL);
   nir_def *if_aligned = repeat_access(b, access, alignment);
   nir_pop_if(b, NULL);

   if (if_aligned)
      nir_def_rewrite_uses(&access->def, nir_if_phi(b, if_misaligned, if_aligned));
   nir_instr_remove(&access->instr);
}

static bool
lower_function(nir_function_impl *impl, const struct zeros *defs)
{
   struct util_dynarray accesses;
   util_dynarray_init(&accesses, NULL);
   nir_foreach_block(block, impl) {
      nir_foreach_instr(instr, block) {
         if (is_unproven(instr, defs))
            util_dynarray_append(&accesses, nir_instr_as_intrinsic(instr));
      }
   }

   nir_builder b = nir_builder_create(impl);
   util_dynarray_foreach(&accesses, nir_intrinsic_instr *, access)
      test_at_run_time(&b, *access);

   const bool progress = accesses.size != 0;
   util_dynarray_fini(&accesses);
   return nir_progress(progress, impl, nir_metadata_none);
}

static struct zeros *
best_case(void *mem_ctx, unsigned count)
{
   struct zeros *array = ralloc_array(mem_ctx, struct zeros, count);
   for (unsigned i = 0; i < count; i++)
      array[i] = ALL_ZEROS;
   return array;
}

bool
trefoil_lower_misaligned_pointers(nir_shader *nir, const struct trefoil_lower_options *options)
{
   struct analysis analysis = {
      .options = options,
      .functions = _mesa_pointer_hash_table_create(NULL),
      .stored = ALL_ZEROS,
   };
   nir_foreach_function_impl(impl, nir) {
      struct function *function = ralloc(analysis.functions, struct function);
      function->defs = best_case(function, impl->ssa_alloc);
      function->params = best_case(function, impl->function->num_params * NIR_MAX_VEC_COMPONENTS);
      _mesa_hash_table_insert(analysis.functions, impl->function, function);
   }

   do {
      analysis.changed = false;
      nir_shader_instructions_pass(nir, analyse, nir_metadata_all, &analysis);
   } while (analysis.changed);

   bool progress = false;
   nir_foreach_function_impl(impl, nir)
      progress |= lower_function(impl, function_of(&analysis, impl->function)->defs);
   ralloc_free(analysis.functions);
   return progress;
}
