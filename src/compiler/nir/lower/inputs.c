/* Everything that a kernel reads from its input blob. See passes.h for the intermediate form. */

#include <inttypes.h>

#include "nir_deref.h"
#include "passes.h"

unsigned
trefoil_arg_input(const nir_variable *var, enum trefoil_arg_input which)
{
   return TREFOIL_FIRST_ARG_INPUT + var->data.location * TREFOIL_INPUTS_PER_ARG + which;
}

/* One load for each component, so that unread components cost nothing. */
nir_def *
trefoil_load_input(nir_builder *b, unsigned input, unsigned offset, unsigned num_components,
                   unsigned bit_size)
{
   nir_def *components[NIR_MAX_VEC_COMPONENTS];
   for (unsigned i = 0; i < num_components; i++) {
      components[i] =
         nir_load_kernel_input(b, 1, bit_size, nir_imm_int(b, offset + i * bit_size / 8),
                               .base = input, .range = ~0u);
   }
   return nir_vec(b, components, num_components);
}

/* The entry point that spirv_to_nir builds indexes its arguments with constants only. */
static unsigned
offset_in_arg(nir_deref_instr *deref)
{
   nir_deref_path path;
   nir_deref_path_init(&path, deref, NULL);

   unsigned offset = 0;
   unsigned size, align;
   const glsl_type *type = trefoil_explicit_type(path.path[0]->type, &size, &align);
   for (nir_deref_instr **step = &path.path[1]; *step; step++) {
      if ((*step)->deref_type == nir_deref_type_struct) {
         offset += glsl_get_struct_field_offset(type, (*step)->strct.index);
         type = glsl_get_struct_field(type, (*step)->strct.index);
      } else {
         offset += nir_src_as_uint((*step)->arr.index) * glsl_get_explicit_stride(type);
         type = glsl_get_array_element(type);
      }
   }

   nir_deref_path_finish(&path);
   return offset;
}

static bool
split_arg_copy(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_copy_deref ||
       !nir_deref_mode_is(nir_src_as_deref(intr->src[1]), nir_var_uniform))
      return false;

   nir_lower_deref_copy_instr(b, intr);
   nir_instr_remove(&intr->instr);
   return true;
}

static bool
lower_arg_load(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_load_deref)
      return false;
   nir_deref_instr *deref = nir_src_as_deref(intr->src[0]);
   if (!nir_deref_mode_is(deref, nir_var_uniform) || trefoil_is_opaque(deref->type))
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   const bool boolean = intr->def.bit_size == 1;
   const nir_variable *var = nir_deref_instr_get_variable(deref);
   nir_def *value =
      trefoil_load_input(b, trefoil_arg_input(var, TREFOIL_ARG_VALUE), offset_in_arg(deref),
                         intr->def.num_components, boolean ? 32 : intr->def.bit_size);
   const struct trefoil_lower_options *options = data;
   if (options->local_align[var->data.location]) {
      value = trefoil_tags_pointers(b->shader, options)
                 ? trefoil_tag_pointer(b, value, nir_var_mem_shared)
                 : trefoil_bias_pointer(b, value);
   }
   nir_def_replace(&intr->def, boolean ? nir_i2b(b, value) : value);
   return true;
}

bool
trefoil_lower_args(nir_shader *nir, const struct trefoil_lower_options *options)
{
   bool progress = nir_shader_intrinsics_pass(nir, split_arg_copy, nir_metadata_control_flow, NULL);
   return nir_shader_intrinsics_pass(nir, lower_arg_load, nir_metadata_control_flow,
                                     (void *)options) ||
          progress;
}

static bool
lower_program_global(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *deref = trefoil_as_deref(instr);
   uint64_t offset;
   if (!deref || deref->deref_type != nir_deref_type_var || !deref->var->name ||
       sscanf(deref->var->name, TREFOIL_NAME_GLOBAL_AT "%" SCNu64, &offset) != 1)
      return false;

   b->cursor = nir_before_instr(instr);
   nir_def *base = trefoil_load_input(b, TREFOIL_INPUT_PROGRAM_GLOBALS, 0, 1, deref->def.bit_size);
   nir_def_replace(
      &deref->def,
      &nir_build_deref_cast(b, nir_iadd_imm(b, base, offset), deref->modes, deref->type, 0)->def);
   return true;
}

bool
trefoil_lower_program_globals(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, lower_program_global, nir_metadata_control_flow, NULL);
}

static bool
lower_hidden_input(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   unsigned input;
   switch (intr->intrinsic) {
   case nir_intrinsic_load_constant_base_ptr:
      input = TREFOIL_INPUT_CONSTANT_DATA;
      break;
   case nir_intrinsic_load_printf_buffer_address:
      input = TREFOIL_INPUT_PRINTF_BUFFER;
      break;
   case nir_intrinsic_image_deref_format:
      input = trefoil_arg_input(nir_intrinsic_get_var(intr, 0), TREFOIL_ARG_IMAGE_FORMAT);
      break;
   case nir_intrinsic_image_deref_order:
      input = trefoil_arg_input(nir_intrinsic_get_var(intr, 0), TREFOIL_ARG_IMAGE_ORDER);
      break;
   default:
      return false;
   }

   b->cursor = nir_before_instr(&intr->instr);
   nir_def_replace(&intr->def, trefoil_load_input(b, input, 0, 1, intr->def.bit_size));
   return true;
}

bool
trefoil_lower_hidden_inputs(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, lower_hidden_input, nir_metadata_control_flow, NULL);
}

/* Whether anything computed from `pointer` reaches more than a load's address or a comparison. */
static bool
may_be_written(nir_def *pointer)
{
   struct set *derived = _mesa_pointer_set_create(NULL);
   struct util_dynarray work;
   util_dynarray_init(&work, derived);
   util_dynarray_append(&work, pointer);

   bool written = false;
   while (!written && util_dynarray_contains(&work, nir_def *)) {
      nir_def *def = util_dynarray_pop(&work, nir_def *);
      nir_foreach_use(use, def) {
         nir_instr *user = nir_src_use_instr(use);
         if (user->type == nir_instr_type_alu || user->type == nir_instr_type_phi) {
            nir_def *result = nir_instr_def(user);
            bool seen;
            _mesa_set_search_or_add(derived, result, &seen);
            if (!seen && result->bit_size > 1)
               util_dynarray_append(&work, result);
         } else {
            const nir_intrinsic_op op = user->type == nir_instr_type_intrinsic
                                           ? nir_instr_as_intrinsic(user)->intrinsic
                                           : nir_num_intrinsics;
            written |= op != nir_intrinsic_load_global && op != nir_intrinsic_load_global_constant;
         }
      }
   }

   ralloc_free(derived);
   return written;
}

static bool
gather_input(nir_builder *b, nir_intrinsic_instr *intr, void *inputs)
{
   if (intr->intrinsic == nir_intrinsic_load_kernel_input) {
      struct trefoil_input *input = (struct trefoil_input *)inputs + nir_intrinsic_base(intr);
      input->read = true;
      input->written = input->written || may_be_written(&intr->def);
   }
   return false;
}

void
trefoil_gather_inputs(nir_shader *nir, struct trefoil_input *inputs)
{
   nir_shader_intrinsics_pass(nir, gather_input, nir_metadata_all, inputs);
}

static nir_def *
load_aligned(nir_builder *b, unsigned offset, unsigned size)
{
   /* To such a driver, as to v3d, UBO 0 is constant buffer 1, and constant buffer 0 is an array of
    * vec4s.
    */
   if (!b->shader->options->lower_uniforms_to_ubo) {
      nir_def *vec4 = nir_load_uniform(b, 4, 32, nir_imm_int(b, 0), .base = offset / 16, .range = 1,
                                       .dest_type = nir_type_uint32);
      return nir_extract_bits(b, &vec4, 1, offset % 16 * 8, 1, size * 8);
   }
   return nir_load_ubo(b, 1, size * 8, nir_imm_int(b, 0), nir_imm_int(b, offset),
                       .access = ACCESS_IN_BOUNDS, .align_mul = size, .range_base = offset,
                       .range = size);
}

/* Reads `size` bytes at any offset, with aligned loads of at least the ABI's narrowest. */
static nir_def *
load_blob(nir_builder *b, unsigned offset, unsigned size, const struct trefoil_blob_layout *blob)
{
   const unsigned alignment = offset ? 1u << (ffs(offset) - 1) : size;
   const unsigned unit = MAX2(MIN2(size, alignment), blob->narrowest_load);
   const unsigned start = ROUND_DOWN_TO(offset, unit);

   nir_def *units[8];
   unsigned count = 0;
   for (unsigned at = start; at < offset + size; at += unit)
      units[count++] = load_aligned(b, at, unit);
   if (!blob->swap_bytes && start == offset && unit == size)
      return units[0];

   nir_def *value = nir_imm_intN_t(b, 0, size * 8);
   for (unsigned i = 0; i < size; i++) {
      const unsigned at = offset - start + i;
      const unsigned from = UTIL_ARCH_LITTLE_ENDIAN ? at % unit : unit - 1 - at % unit;
      const unsigned to = UTIL_ARCH_LITTLE_ENDIAN != blob->swap_bytes ? i : size - 1 - i;
      nir_def *byte = nir_iand_imm(b, nir_ushr_imm(b, units[at / unit], from * 8), 0xff);
      value = nir_ior(b, value, nir_ishl_imm(b, nir_u2uN(b, byte, size * 8), to * 8));
   }
   return value;
}

struct blob_state {
   const struct trefoil_blob_layout *blob;
   bool at_start;
};

static bool
lower_input_to_blob(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (intr->intrinsic != nir_intrinsic_load_kernel_input)
      return false;

   const struct blob_state *state = data;
   const struct trefoil_blob_layout *blob = state->blob;
   const struct trefoil_input *input = &blob->inputs[nir_intrinsic_base(intr)];
   const unsigned size = input->extended ? 4 : intr->def.bit_size / 8;

   b->cursor = state->at_start ? nir_before_impl(b->impl) : nir_before_instr(&intr->instr);
   nir_def *value = load_blob(b, input->offset + nir_src_as_uint(intr->src[0]), size, blob);
   nir_def_replace(&intr->def, nir_u2uN(b, value, intr->def.bit_size));
   return true;
}

bool
trefoil_lower_inputs_to_blob(nir_shader *nir, const struct trefoil_blob_layout *blob, bool at_start)
{
   struct blob_state state = {.blob = blob, .at_start = at_start};

   /* This and the variable below are what nir_lower_uniforms_to_ubo leaves in any GL shader. */
   nir->info.first_ubo_is_default_ubo = true;
   if (!nir_shader_intrinsics_pass(nir, lower_input_to_blob, nir_metadata_control_flow, &state))
      return false;

   const unsigned vec4s = DIV_ROUND_UP(blob->size, 16);
   if (!nir->options->lower_uniforms_to_ubo) {
      nir->num_uniforms = vec4s;
      return true;
   }

   nir_variable *ubo = nir_variable_create(nir, nir_var_mem_ubo,
                                           glsl_array_type(glsl_uvec4_type(), vec4s, 16), "blob");
   const glsl_struct_field field = {.type = ubo->type, .name = "data", .location = -1};
   ubo->interface_type =
      glsl_interface_type(&field, 1, GLSL_INTERFACE_PACKING_STD430, false, "blob");
   ubo->data.explicit_binding = true;
   nir->num_uniforms = blob->size;
   nir->info.num_ubos = 1;
   return true;
}
