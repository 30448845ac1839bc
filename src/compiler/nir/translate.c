/* SPIR-V to NIR, and what can be read from the result. */

#include "compiler/clc/nir_clc_helpers.h"
#include "compiler/spirv/nir_spirv.h"
#include "compiler/spirv/spirv_info.h"
#include "passes.h"
#include "pipe/p_screen.h"

static void
log_error(void *data, enum nir_spirv_debug_level level, size_t offset, const char *message)
{
   const struct clc_logger *logger = data;
   if (level == NIR_SPIRV_DEBUG_LEVEL_ERROR)
      clc_error(logger, "%s\n", message);
}

/* The result points to `capabilities`. */
static struct spirv_to_nir_options
spirv_options(const struct trefoil_target *target, struct spirv_capabilities *capabilities)
{
   *capabilities = (struct spirv_capabilities){0};
   for (unsigned i = 0; i < target->num_spirv_capabilities; i++)
      spirv_capabilities_set(capabilities, target->spirv_capabilities[i], true);

   unsigned float_controls = FLOAT_CONTROLS_DENORM_PRESERVE_FP64;
   if (!trefoil_cap_fp16_no_denorms(target->screen))
      float_controls |= FLOAT_CONTROLS_DENORM_PRESERVE_FP16;
   if (target->float_denormals)
      float_controls |= FLOAT_CONTROLS_DENORM_PRESERVE_FP32;

   const unsigned bits = target->address_bits;
   return (struct spirv_to_nir_options){
      .environment = NIR_SPIRV_OPENCL,
      .capabilities = capabilities,
      .float_controls_execution_mode = float_controls,
      .global_addr_format = trefoil_global_format(bits),
      .constant_addr_format = trefoil_global_format(bits),
      /* Only for the format's null, which is zero. */
      .shared_addr_format = trefoil_global_format(bits),
      .temp_addr_format = trefoil_global_format(bits),
      .skip_os_break_in_debug_build = true,
   };
}

nir_shader *
trefoil_nir_load_libclc(const struct trefoil_target *target, struct disk_cache *cache)
{
   struct spirv_capabilities capabilities;
   const struct spirv_to_nir_options options = spirv_options(target, &capabilities);

   /* libclc's ffma, division and roots of doubles have to last until the passes that build them. */
   nir_shader_compiler_options unlowered = *target->options;
   trefoil_claim_ffma64(&unlowered);
   unlowered.lower_fdiv = false;
   unlowered.lower_fsqrt = false;
   unlowered.lower_doubles_options = 0;
   nir_shader *libclc =
      nir_load_libclc_shader(target->address_bits, cache, &options, &unlowered, true);
   if (libclc) {
      libclc->options = target->options;
      trefoil_complete_libclc(libclc);
      trefoil_widen_libclc_tables(libclc);
   }
   return libclc;
}

enum visit { UNVISITED, ON_STACK, VISITED };

/* Inlining needs every callee to have a body, and none to reach itself. */
static bool
check_calls(nir_function *function, const struct clc_logger *logger)
{
   if (function->pass_flags == VISITED)
      return true;
   if (!function->impl || function->pass_flags == ON_STACK) {
      clc_error(logger, "function %s %s\n", function->name ? function->name : "(unnamed)",
                function->impl ? "is recursive, which OpenCL does not allow"
                               : "is called but never defined");
      return false;
   }

   function->pass_flags = ON_STACK;
   nir_foreach_block(block, function->impl) {
      nir_foreach_instr(instr, block) {
         if (instr->type == nir_instr_type_call &&
             !check_calls(nir_instr_as_call(instr)->callee, logger))
            return false;
      }
   }
   function->pass_flags = VISITED;
   return true;
}

nir_shader *
trefoil_nir_translate(const struct trefoil_target *target, const struct clc_binary *spirv,
                      const char *kernel, const nir_shader *libclc, const struct clc_logger *logger)
{
   struct spirv_capabilities capabilities;
   struct spirv_to_nir_options options = spirv_options(target, &capabilities);
   options.clc_shader = libclc;
   options.debug.func = log_error;
   options.debug.private_data = (void *)logger;

   nir_shader *nir = spirv_to_nir(spirv->data, spirv->size / 4, NULL, MESA_SHADER_KERNEL, kernel,
                                  &options, target->options);
   if (!nir)
      return NULL;
   nir->info.name = ralloc_strdup(nir, kernel);
   NIR_PASS(_, nir, trefoil_unpack_tables, spirv);

   NIR_PASS(_, nir, trefoil_lower_printf);
   if (libclc)
      NIR_PASS(_, nir, nir_link_shader_functions, libclc);

   nir_foreach_function(function, nir)
      function->pass_flags = UNVISITED;
   if (!check_calls(nir_shader_get_entrypoint(nir)->function, logger)) {
      ralloc_free(nir);
      return NULL;
   }
   return nir;
}

static void
visit_components(const glsl_type *type, unsigned offset, trefoil_component_cb component, void *data)
{
   if (glsl_type_is_vector_or_scalar(type)) {
      const unsigned size = glsl_type_is_boolean(type) ? 4 : glsl_get_bit_size(type) / 8;
      for (unsigned i = 0; i < glsl_get_vector_elements(type); i++)
         component(data, offset + i * size, size);
   } else if (glsl_type_is_array(type)) {
      for (unsigned i = 0; i < glsl_get_length(type); i++)
         visit_components(glsl_get_array_element(type), offset + i * glsl_get_explicit_stride(type),
                          component, data);
   } else {
      for (unsigned i = 0; i < glsl_get_length(type); i++)
         visit_components(glsl_get_struct_field(type, i),
                          offset + glsl_get_struct_field_offset(type, i), component, data);
   }
}

static enum trefoil_arg_class
classify(const glsl_type *type)
{
   if (glsl_type_is_sampler(type))
      return TREFOIL_CLASS_SAMPLER;
   if (glsl_type_is_struct(type) || glsl_type_is_array(type))
      return TREFOIL_CLASS_STRUCT;
   if (!trefoil_is_opaque(type))
      return glsl_type_is_float_16_32_64(type) ? TREFOIL_CLASS_FLOAT : TREFOIL_CLASS_INTEGER;

   const bool array = glsl_sampler_type_is_array(type);
   switch (glsl_get_sampler_dim(type)) {
   case GLSL_SAMPLER_DIM_BUF:
      return TREFOIL_CLASS_IMAGE_BUFFER;
   case GLSL_SAMPLER_DIM_1D:
      return array ? TREFOIL_CLASS_IMAGE_1D_ARRAY : TREFOIL_CLASS_IMAGE_1D;
   case GLSL_SAMPLER_DIM_3D:
      return TREFOIL_CLASS_IMAGE_3D;
   default:
      return array ? TREFOIL_CLASS_IMAGE_2D_ARRAY : TREFOIL_CLASS_IMAGE_2D;
   }
}

bool
trefoil_nir_describe_arg(nir_shader *nir, uint32_t index, struct trefoil_arg_type *out,
                         trefoil_component_cb component, void *data)
{
   nir_foreach_variable_with_modes(var, nir, nir_var_uniform | nir_var_image) {
      if (trefoil_is_inline_sampler(var) || var->data.location != index)
         continue;

      *out = (struct trefoil_arg_type){.arg_class = classify(var->type)};
      if (!trefoil_is_opaque(var->type))
         visit_components(trefoil_explicit_type(var->type, &out->size, &out->align), 0, component,
                          data);
      return true;
   }
   return false;
}

char *
trefoil_nir_print(nir_shader *nir)
{
   return nir_shader_as_str(nir, NULL);
}
