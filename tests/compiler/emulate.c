/* The passes of src/compiler/nir/emulate. */

#include "harness.h"
#include "pipe/p_defines.h"
#include "emulate/emulate.h"

/* Inputs 0, 1 and 2 are pointers, of which the kernel may store through the last two. */
static const struct trefoil_blob_layout blob = {
   .inputs = (struct trefoil_input[]){{.read = true}, {.written = true}, {.written = true}},
   .globals = (uint32_t[]){0, 1, 2},
   .num_globals = 3,
};

static nir_def *
pointer(unsigned input)
{
   return trefoil_load_input(b, input, 0, 1, 64);
}

/* A bit for each shader buffer that an intrinsic is given as this source. */
static unsigned
buffers_of(nir_intrinsic_op op, unsigned src)
{
   unsigned buffers = 0;
   for (unsigned i = 0; find(op, i); i++)
      buffers |= BITFIELD_BIT(nir_src_as_uint(find(op, i)->src[src]));
   return buffers;
}

CASE(lower_global_to_ssbo_reaches_only_the_buffers_that_an_address_may_be_in)
{
   nir_def *either = nir_bcsel(b, nir_i2b(b, unknown()), pointer(0), pointer(2));
   nir_def *value = nir_load_global(b, 1, 32, either);
   nir_store_global(b, value, nir_iadd(b, pointer(1), nir_u2u64(b, unknown())));

   RUN(trefoil_lower_global_to_ssbo, &blob);
   EQ(buffers_of(nir_intrinsic_load_ssbo, 0), 0b101);
   EQ(buffers_of(nir_intrinsic_store_ssbo, 1), 0b010);
   EQ(b->shader->info.num_ssbos, 3);
}

CASE(lower_global_to_ssbo_takes_a_loaded_pointer_for_any_that_may_be_written)
{
   nir_store_global(b, unknown(), nir_load_global(b, 1, 64, pointer(0)));

   RUN(trefoil_lower_global_to_ssbo, &blob);
   EQ(buffers_of(nir_intrinsic_store_ssbo, 1), 0b110);
}

CASE(lower_memory_to_dwords_leaves_the_neighbours_of_a_byte)
{
   nir_store_shared(b, nir_imm_intN_t(b, 0x5a, 8), nir_imm_int(b, 6), .align_mul = 4,
                    .align_offset = 2);

   RUN(trefoil_lower_memory_to_dwords, nir_var_mem_shared);
   optimize();
   EQ(count(nir_intrinsic_store_shared), 0);
   EQ(nir_src_as_uint(find(nir_intrinsic_shared_atomic, 0)->src[0]), 4);
   EQ(nir_src_as_uint(find(nir_intrinsic_shared_atomic, 0)->src[1]), 0xff00ffff);
   EQ(nir_src_as_uint(find(nir_intrinsic_shared_atomic, 1)->src[1]), 0x005a0000);
}

CASE(align_memory_splits_by_alignment_and_by_width)
{
   nir_load_shared(b, 1, 32, unknown(), .align_mul = 2);
   nir_load_shared(b, 4, 64, unknown(), .align_mul = 32);

   RUN(trefoil_align_memory, nir_var_mem_shared, 4);
   const unsigned shapes[][2] = {{2, 16}, {4, 32}, {4, 32}};
   EQ(count(nir_intrinsic_load_shared), ARRAY_SIZE(shapes));
   for (unsigned i = 0; i < ARRAY_SIZE(shapes); i++) {
      EQ(find(nir_intrinsic_load_shared, i)->def.num_components, shapes[i][0]);
      EQ(find(nir_intrinsic_load_shared, i)->def.bit_size, shapes[i][1]);
   }
}

static bool
is_narrow(nir_builder *b, nir_instr *instr, void *data)
{
   const nir_def *def = nir_instr_def(instr);
   return def && (def->bit_size == 8 || def->bit_size == 16);
}

CASE(lower_narrow_alu_wraps_and_extends_as_the_narrow_type_does)
{
   nir_def *sum = nir_iadd_imm(b, nir_u2u8(b, unknown()), 100);
   store(nir_u2u32(b, sum));
   store(nir_i2i32(b, nir_ishr_imm(b, sum, 1)));
   store(nir_f2f32(b, nir_u2u16(b, nir_ushr_imm(b, unknown(), 16))));

   RUN(trefoil_lower_narrow_alu);
   CHECK(!nir_shader_instructions_pass(b->shader, is_narrow, nir_metadata_all, NULL));
   set_unknown(0x80010164);
   EQ(result(0, 0), 200);
   EQ(result(1, 0), (uint32_t)-28);
   EQ(result(2, 0), fui(-0x1p-24f));
}

static nir_variable *
create_sampler(unsigned filter)
{
   nir_variable *var =
      nir_variable_create(b->shader, nir_var_uniform, glsl_bare_sampler_type(), "s");
   var->data.sampler.is_inline_sampler = true;
   var->data.sampler.filter_mode = filter;
   return var;
}

static nir_variable *
create_texture(unsigned arg)
{
   const glsl_type *type = glsl_texture_type(GLSL_SAMPLER_DIM_1D, false, GLSL_TYPE_FLOAT);
   nir_variable *var = nir_variable_create(b->shader, nir_var_uniform, type, "t");
   var->data.location = arg;
   var->data.access = ACCESS_NON_WRITEABLE;
   return var;
}

static nir_tex_instr *
sample(nir_variable *texture, nir_variable *sampler, float x)
{
   nir_def *pixel = nir_tex(b, nir_imm_float(b, x), .lod = nir_imm_float(b, 0),
                            .texture_deref = nir_build_deref_var(b, texture),
                            .sampler_deref = nir_build_deref_var(b, sampler));
   store(pixel);
   return nir_def_as_tex(pixel);
}

static bool
set_width_to_8(nir_builder *b, nir_tex_instr *tex, void *data)
{
   if (tex->op != nir_texop_txs)
      return false;
   b->cursor = nir_before_instr(&tex->instr);
   nir_def_replace(&tex->def, nir_imm_int(b, 8));
   return true;
}

CASE(normalize_samplers_aims_at_the_middle_of_the_nearest_pixel)
{
   nir_variable *texture = create_texture(0);
   nir_variable *nearest = create_sampler(SAMPLER_FILTER_MODE_NEAREST);
   nir_tex_instr *snapped = sample(texture, nearest, 3);
   nir_tex_instr *linear = sample(texture, create_sampler(SAMPLER_FILTER_MODE_LINEAR), 3);
   CHECK(!trefoil_normalize_samplers(b->shader, true));

   RUN(trefoil_normalize_samplers, false);
   nir_shader_tex_pass(b->shader, set_width_to_8, nir_metadata_none, NULL);
   optimize();
   CHECK(nearest->data.sampler.normalized_coordinates);
   EQ(nir_src_as_uint(nir_src_for_ssa(nir_get_tex_src(snapped, nir_tex_src_coord))), fui(3.5 / 8));
   EQ(nir_src_as_uint(nir_src_for_ssa(nir_get_tex_src(linear, nir_tex_src_coord))), fui(3.0 / 8));
}

CASE(combine_samplers_gives_each_pair_one_slot)
{
   nir_variable *textures[] = {create_texture(0), create_texture(1)};
   nir_variable *sampler = create_sampler(SAMPLER_FILTER_MODE_LINEAR);
   nir_tex_instr *reads[3];
   for (unsigned i = 0; i < ARRAY_SIZE(reads); i++)
      reads[i] = sample(textures[i % 2], sampler, i);

   struct trefoil_lowered out = {0};
   trefoil_combine_samplers(b->shader, &(struct pipe_caps){0}, &out);
   nir_validate_shader(b->shader, "after trefoil_combine_samplers");
   EQ(out.num_bindings, 4);
   EQ(out.bindings[2].arg, 1);
   CHECK(out.bindings[3].linear);
   for (unsigned i = 0; i < ARRAY_SIZE(reads); i++) {
      EQ(reads[i]->texture_index, i % 2);
      EQ(reads[i]->sampler_index, i % 2);
   }
}
