/* Samplers as GL has them: with normalised coordinates, and in the same slot as their texture. */

#include "nir_builtin_builder.h"
#include "pipe/p_state.h"
#include "emulate.h"

static nir_tex_instr *
as_tex(nir_instr *instr)
{
   return instr->type == nir_instr_type_tex ? nir_instr_as_tex(instr) : NULL;
}

/* Null if the instruction has no such source. */
static nir_variable *
tex_variable(nir_tex_instr *tex, nir_tex_src_type type)
{
   nir_def *deref = nir_get_tex_src(tex, type);
   return deref ? nir_deref_instr_get_variable(nir_def_as_deref(deref)) : NULL;
}

static nir_variable *
sampler_of(nir_tex_instr *tex)
{
   return nir_tex_instr_need_sampler(tex) ? tex_variable(tex, nir_tex_src_sampler_deref) : NULL;
}

static nir_def *
sampler_mode(nir_builder *b, const nir_variable *sampler)
{
   if (!trefoil_is_inline_sampler(sampler))
      return trefoil_load_input(b, trefoil_arg_input(sampler, TREFOIL_ARG_SAMPLER_MODE), 0, 1, 32);

   const bool is_linear = sampler->data.sampler.filter_mode == SAMPLER_FILTER_MODE_LINEAR;
   return nir_imm_int(b, is_linear ? TREFOIL_SAMPLER_LINEAR : 0);
}

static bool
normalize(nir_builder *b, nir_instr *instr, void *samplers)
{
   nir_tex_instr *tex = as_tex(instr);
   nir_variable *sampler = tex ? sampler_of(tex) : NULL;
   if (!sampler || !_mesa_set_search(samplers, sampler))
      return false;

   b->cursor = nir_before_instr(instr);
   nir_def *size = nir_i2f32(b, nir_get_texture_size(b, tex));
   nir_def *mode = sampler_mode(b, sampler);
   nir_src *coord = &tex->src[nir_tex_instr_src_index(tex, nir_tex_src_coord)].src;
   nir_def *result = coord->ssa;
   for (unsigned i = 0; i < tex->coord_components - tex->is_array; i++) {
      /* From a pixel's edge, the division could round into its neighbour. */
      nir_def *given = nir_channel(b, coord->ssa, i);
      nir_def *pixels = nir_bcsel(b, nir_test_mask(b, mode, TREFOIL_SAMPLER_LINEAR), given,
                                  nir_fadd_imm(b, nir_ffloor(b, given), 0.5));
      nir_def *fraction = nir_bcsel(b, nir_test_mask(b, mode, TREFOIL_SAMPLER_NORMALIZED), given,
                                    nir_fdiv(b, pixels, nir_channel(b, size, i)));
      result = nir_vector_insert_imm(b, result, fraction, i);
   }
   nir_src_rewrite(coord, result);
   return true;
}

bool
trefoil_normalize_samplers(nir_shader *nir, bool only_3d)
{
   struct set *samplers = _mesa_pointer_set_create(NULL);
   nir_foreach_block(block, nir_shader_get_entrypoint(nir)) {
      nir_foreach_instr(instr, block) {
         nir_tex_instr *tex = as_tex(instr);
         nir_variable *sampler = tex ? sampler_of(tex) : NULL;
         if (sampler && (!only_3d || tex->sampler_dim == GLSL_SAMPLER_DIM_3D) &&
             !(trefoil_is_inline_sampler(sampler) && sampler->data.sampler.normalized_coordinates))
            _mesa_set_add(samplers, sampler);
      }
   }

   const bool progress =
      nir_shader_instructions_pass(nir, normalize, nir_metadata_control_flow, samplers);
   set_foreach(samplers, entry) {
      nir_variable *sampler = (nir_variable *)entry->key;
      if (trefoil_is_inline_sampler(sampler))
         sampler->data.sampler.normalized_coordinates = true;
   }
   _mesa_set_destroy(samplers, NULL);
   return progress;
}

/* What GL calls a texture unit. */
struct unit {
   const nir_variable *texture;
   /* Null if the texture is only fetched from. */
   const nir_variable *sampler;
   const glsl_type *type;
};

static unsigned
unit_for(struct util_dynarray *units, nir_tex_instr *tex)
{
   const bool is_query = nir_tex_instr_is_query(tex);
   const struct unit wanted = {
      .texture = tex_variable(tex, nir_tex_src_texture_deref),
      .sampler = sampler_of(tex),
      .type = glsl_sampler_type(tex->sampler_dim, false, tex->is_array,
                                is_query ? GLSL_TYPE_FLOAT
                                         : nir_get_glsl_base_type_for_nir_type(tex->dest_type)),
   };
   unsigned index = 0;
   util_dynarray_foreach(units, struct unit, unit) {
      if (unit->texture == wanted.texture && (is_query || unit->type == wanted.type) &&
          (!wanted.sampler || unit->sampler == wanted.sampler))
         return index;
      index++;
   }
   util_dynarray_append(units, wanted);
   return index;
}

/* Those that can share any unit of their texture come last, so that there may be one. */
static unsigned
choosiness(nir_tex_instr *tex)
{
   return nir_tex_instr_is_query(tex) ? 0 : sampler_of(tex) ? 2 : 1;
}

static void
assign_units(nir_function_impl *impl, struct util_dynarray *units)
{
   for (int level = 2; level >= 0; level--) {
      nir_foreach_block(block, impl) {
         nir_foreach_instr(instr, block) {
            nir_tex_instr *tex = as_tex(instr);
            if (!tex || !tex_variable(tex, nir_tex_src_texture_deref) || choosiness(tex) != level)
               continue;
            tex->texture_index = unit_for(units, tex);
            tex->sampler_index = tex->texture_index;
            nir_steal_tex_src(tex, nir_tex_src_texture_deref);
            nir_steal_tex_src(tex, nir_tex_src_sampler_deref);
         }
      }
   }
   nir_progress(true, impl, nir_metadata_control_flow);
}

static bool
add_derefs(nir_builder *b, nir_instr *instr, void *variables)
{
   nir_tex_instr *tex = as_tex(instr);
   if (!tex)
      return false;

   b->cursor = nir_before_instr(instr);
   nir_deref_instr *deref =
      nir_build_deref_var(b, ((nir_variable **)variables)[tex->texture_index]);
   nir_tex_instr_add_src(tex, nir_tex_src_texture_deref, &deref->def);
   if (nir_tex_instr_need_sampler(tex))
      nir_tex_instr_add_src(tex, nir_tex_src_sampler_deref, &deref->def);
   return true;
}

/* nir_lower_cl_images leaves another index's value there, and nir_to_tgsi adds it to the slot. */
static bool
clear_range_base(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if (!nir_intrinsic_has_image_dim(intr) || !nir_intrinsic_has_range_base(intr))
      return false;

   nir_intrinsic_set_range_base(intr, 0);
   return true;
}

static void
set_image_type(nir_variable *image, enum glsl_base_type component)
{
   if (glsl_get_sampler_result_type(image->type) == GLSL_TYPE_VOID) {
      image->type = glsl_image_type(glsl_get_sampler_dim(image->type),
                                    glsl_sampler_type_is_array(image->type), component);
   }
}

static bool
type_accessed_image(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   const bool is_store = intr->intrinsic == nir_intrinsic_image_deref_store;
   if (is_store || intr->intrinsic == nir_intrinsic_image_deref_load) {
      const nir_alu_type type =
         is_store ? nir_intrinsic_src_type(intr) : nir_intrinsic_dest_type(intr);
      set_image_type(nir_intrinsic_get_var(intr, 0), nir_get_glsl_base_type_for_nir_type(type));
   }
   return false;
}

/* GLSL's images have a type of component, and DXIL needs one. Each gets that of its first access. */
static void
type_images(nir_shader *nir)
{
   nir_shader_intrinsics_pass(nir, type_accessed_image, nir_metadata_all, NULL);
   nir_foreach_image_variable(image, nir)
      set_image_type(image, GLSL_TYPE_FLOAT);
   nir_fixup_deref_types(nir);
}

void
trefoil_combine_samplers(nir_shader *nir, const struct pipe_caps *caps, struct trefoil_lowered *out)
{
   struct util_dynarray units;
   util_dynarray_init(&units, NULL);
   assign_units(nir_shader_get_entrypoint(nir), &units);
   const unsigned count = util_dynarray_num_elements(&units, struct unit);

   out->bindings =
      reralloc(nir, out->bindings, struct trefoil_binding, out->num_bindings + 2 * count);
   util_dynarray_foreach(&units, struct unit, unit) {
      const struct trefoil_binding any = {.kind = TREFOIL_BINDING_INLINE_SAMPLER,
                                          .normalized = true};
      out->bindings[out->num_bindings++] = trefoil_describe_binding(unit->texture);
      out->bindings[out->num_bindings++] =
         unit->sampler ? trefoil_describe_binding(unit->sampler) : any;
   }

   NIR_PASS(_, nir, nir_opt_dce);
   NIR_PASS(_, nir, nir_remove_dead_variables, nir_var_uniform, NULL);
   type_images(nir);
   NIR_PASS(_, nir, nir_lower_cl_images, !caps->nir_images_as_deref, false);
   nir_shader_intrinsics_pass(nir, clear_range_base, nir_metadata_all, NULL);

   /* A kernel with more units than a driver can have is refused later, by their bindings. */
   nir_variable **variables = ralloc_array(NULL, nir_variable *, count);
   for (unsigned i = 0; i < count; i++) {
      const glsl_type *type = util_dynarray_element(&units, struct unit, i)->type;
      variables[i] = nir_variable_create(nir, nir_var_uniform, type, NULL);
      variables[i]->data.binding = i;
      variables[i]->data.driver_location = i;
   }
   nir->info.num_textures = MIN2(count, PIPE_MAX_SAMPLERS);
   BITSET_SET_COUNT(nir->info.textures_used, 0, nir->info.num_textures);
   BITSET_SET_COUNT(nir->info.samplers_used, 0, nir->info.num_textures);
   if (caps->nir_samplers_as_deref)
      nir_shader_instructions_pass(nir, add_derefs, nir_metadata_control_flow, variables);
   ralloc_free(variables);
   util_dynarray_fini(&units);
}
