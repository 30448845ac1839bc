/* The NIR options that lowerings imply, and the order of the last of their passes. */

#include "emulate.h"
#include "pipe/p_screen.h"

#define ALL_MEMORY                                                                                 \
   (nir_var_mem_global | nir_var_mem_constant | nir_var_mem_ssbo | nir_var_mem_ubo |               \
    nir_var_mem_shared | nir_var_function_temp)

/* GLSL has none of these, so a driver for GL has had no reason to say that it lacks them. */
static void
lower_opencl_opcodes(nir_shader_compiler_options *options)
{
   options->lower_fisnormal = true;
   options->lower_flrp16 = true;
   options->lower_flrp32 = true;
   options->lower_flrp64 = true;
   options->lower_fminmax_signed_zero = true;
   options->lower_fmod = true;
   options->lower_fsat = true;
   options->lower_hadd = true;
   options->lower_hadd64 = true;
   options->lower_iadd_sat = true;
   options->lower_mul_2x32_64 = true;
   options->lower_mul_32x16 = true;
   options->lower_uadd_carry = true;
   options->lower_uadd_sat = true;
   options->lower_usub_borrow = true;
   options->lower_usub_sat = true;
   options->lower_int64_options |= nir_lower_bit_count64 | nir_lower_bitfield_extract64 |
                                   nir_lower_bitfield_reverse64 | nir_lower_extract64 |
                                   nir_lower_find_lsb64 | nir_lower_iadd_sat64 |
                                   nir_lower_imul_high64 | nir_lower_uadd_sat64 |
                                   nir_lower_ufind_msb64 | nir_lower_usub_sat64;
   /* Or NIR would make one of a double's comparisons with zero. */
   options->lower_doubles_options |= nir_lower_dsign;
   trefoil_distrust_ffma(options);
}

static void
lower_narrow_opcodes(nir_shader_compiler_options *options)
{
   options->has_pack_32_4x8 = false;
   options->has_rotate8 = false;
   options->has_rotate16 = false;
   options->lower_bitfield_extract8 = true;
   options->lower_bitfield_extract16 = true;
   options->skip_lower_packing_ops = 0;
}

const nir_shader_compiler_options *
trefoil_nir_options(const struct pipe_screen *screen, uint32_t lower)
{
   const nir_shader_compiler_options *own = screen->nir_options[MESA_SHADER_COMPUTE];
   if (!own || !(lower & ~TREFOIL_LOWER_ROTATE))
      return NULL;

   nir_shader_compiler_options *options = ralloc_memdup(NULL, own, sizeof(*own));
   options->driver_functions = false;
   options->lower_convert_alu_types = NULL;
   if (lower & TREFOIL_LOWER_OPCODES)
      lower_opencl_opcodes(options);
   if (lower & TREFOIL_LOWER_NARROW_ALU)
      lower_narrow_opcodes(options);
   if (lower & TREFOIL_LOWER_INT64) {
      options->lower_hadd64 = true;
      options->lower_mul_2x32_64 = true;
   }
   if (lower & (TREFOIL_LOWER_INT64 | TREFOIL_LOWER_NARROW_ALU | TREFOIL_LOWER_VECTORS)) {
      options->lower_to_scalar = true;
      options->lower_to_scalar_filter = NULL;
   }
   return options;
}

static void
lower_memory(nir_shader *nir, uint32_t lower)
{
   if (lower & TREFOIL_LOWER_NARROW_MEMORY) {
      NIR_PASS(_, nir, trefoil_lower_memory_to_dwords, ALL_MEMORY);
   } else if (lower & (TREFOIL_LOWER_GLOBAL | TREFOIL_LOWER_INT64 | TREFOIL_LOWER_VECTORS)) {
      NIR_PASS(_, nir, trefoil_align_memory, ALL_MEMORY, lower & TREFOIL_LOWER_INT64 ? 4 : 8);
   }

   /* No pointer is left, so this is only the size of the derefs that are made from here on. */
   if (lower & (TREFOIL_LOWER_INT64 | TREFOIL_LOWER_STAGE))
      nir->info.cs.ptr_size = 32;
   if (lower & TREFOIL_LOWER_SCRATCH)
      NIR_PASS(_, nir, nir_lower_scratch_to_var);
}

/* What is left of 64 bits is doubles, and the addresses of a driver that takes them. */
static void
lower_int64(nir_shader *nir, const struct trefoil_target *target)
{
   /* The first round's algebra may make more of them. */
   for (unsigned round = 0; round < 2; round++) {
      NIR_PASS(_, nir, nir_lower_pack);
      NIR_PASS(_, nir, nir_lower_int64);
      NIR_PASS(_, nir, nir_lower_64bit_phis);
      trefoil_optimize(nir);
      /* A double's conversion to an integer has become its rounding. */
      if (round == 0 && trefoil_needs_double_rounding(target))
         NIR_PASS(_, nir, trefoil_lower_double_rounding);
   }
}

/* No option lowers this one. */
static bool
lower_irem(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->op != nir_op_irem)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   nir_def *x = nir_ssa_for_alu_src(b, alu, 0);
   nir_def *y = nir_ssa_for_alu_src(b, alu, 1);
   nir_def_replace(&alu->def, nir_isub(b, x, nir_imul(b, nir_idiv(b, x, y), y)));
   return true;
}

static bool
narrow_image_deref(nir_builder *b, nir_instr *instr, void *data)
{
   nir_deref_instr *deref = trefoil_as_deref(instr);
   if (!deref || !trefoil_is_opaque(deref->type))
      return false;

   deref->def.bit_size = 32;
   return true;
}

void
trefoil_emulate(nir_shader *nir, const struct trefoil_target *target)
{
   const uint32_t lower = target->lower;
   const nir_shader_compiler_options *given = nir->options;
   nir_shader_compiler_options options = *given;
   nir->options = &options;

   lower_memory(nir, lower);
   if (lower & TREFOIL_LOWER_OPCODES) {
      NIR_PASS(_, nir, nir_shader_alu_pass, lower_irem, nir_metadata_control_flow, NULL);
      NIR_PASS(_, nir, nir_lower_flrp, 16 | 32 | 64, true);
      NIR_PASS(_, nir, nir_lower_pack);
   }
   if (lower & (TREFOIL_LOWER_INT64 | TREFOIL_LOWER_NARROW_ALU | TREFOIL_LOWER_VECTORS)) {
      NIR_PASS(_, nir, nir_lower_undef_to_zero, NULL);
      NIR_PASS(_, nir, nir_lower_all_phis_to_scalar);
   }
   trefoil_optimize(nir);

   if (lower & TREFOIL_LOWER_NARROW_ALU)
      NIR_PASS(_, nir, trefoil_lower_narrow_alu);
   if (lower & TREFOIL_LOWER_INT64)
      options.lower_int64_options = ~0;
   if (lower & (TREFOIL_LOWER_INT64 | TREFOIL_LOWER_OPCODES))
      lower_int64(nir, target);
   else
      trefoil_optimize(nir);

   if (lower & TREFOIL_LOWER_VECTORS) {
      NIR_PASS(_, nir, nir_lower_alu_vec8_16_srcs);
      NIR_PASS(_, nir, nir_opt_shrink_vectors, true);
      NIR_PASS(_, nir, nir_opt_dce);
   }
   if (lower & TREFOIL_LOWER_STAGE) {
      nir->info.stage = MESA_SHADER_COMPUTE;
      /* As from GLSL. zink chooses its addressing model by this. */
      nir->info.cs.ptr_size = 0;
      NIR_PASS(_, nir, nir_shader_instructions_pass, narrow_image_deref, nir_metadata_all, NULL);
   }
   nir->options = given;
}
