/* Where Mesa's versions differ. Trefoil's C uses the newest spelling, and this header supplies it
 * to an older tree. The probes are in meson.build beside it.
 */
#pragma once

#include "compiler/nir/nir_shader_compiler_options.h"
#include "compiler/spirv/nir_spirv.h"
#include "pipe/p_screen.h"
#include "trefoil/mesa_config.h"

#if !TREFOIL_HAVE_NIR_SRC_USE_INSTR
#define nir_src_use_instr nir_src_parent_instr
#define nir_src_use_if nir_src_parent_if
#endif

/* 26.1 takes an array of specialisations and its length. Trefoil passes none. */
#if !TREFOIL_HAVE_SPECIALIZATION_ENTRY
#define spirv_to_nir(words, word_count, specialization, ...) \
   spirv_to_nir(words, word_count, specialization, 0, __VA_ARGS__)
#endif

/* 26.1 takes no filter. Trefoil passes none. */
#if !TREFOIL_HAVE_UNDEF_FILTER
#define nir_lower_undef_to_zero(shader, ...) nir_lower_undef_to_zero(shader)
#endif

/* From 26.2 on, ffma always rounds once, ffma_weak may round twice, and nothing lowers an ffma for
 * a driver that lacks it. 26.1 has one opcode, which is split if the driver sets lower_ffma*.
 */
#if TREFOIL_HAVE_FLOAT_MUL_ADD
static inline bool
trefoil_has_ffma(const nir_shader_compiler_options *options, unsigned bit_size)
{
   return (bit_size == 16   ? options->float_mul_add16
           : bit_size == 32 ? options->float_mul_add32
                            : options->float_mul_add64) &
          nir_float_muladd_support_has_ffma;
}

static inline void
trefoil_claim_ffma32(nir_shader_compiler_options *options)
{
   options->float_mul_add32 |= nir_float_muladd_support_has_ffma;
}

static inline void
trefoil_claim_ffma64(nir_shader_compiler_options *options)
{
   options->float_mul_add64 |= nir_float_muladd_support_has_ffma;
}

/* For a driver whose ffma may be GLSL's, which can round twice. These options already tell. */
static inline void
trefoil_distrust_ffma(nir_shader_compiler_options *options)
{
}
#else
#define nir_op_ffma_weak nir_op_ffma

static inline bool
trefoil_has_ffma(const nir_shader_compiler_options *options, unsigned bit_size)
{
   return !(bit_size == 16   ? options->lower_ffma16
            : bit_size == 32 ? options->lower_ffma32
                             : options->lower_ffma64);
}

static inline void
trefoil_claim_ffma32(nir_shader_compiler_options *options)
{
   options->lower_ffma32 = false;
}

static inline void
trefoil_claim_ffma64(nir_shader_compiler_options *options)
{
   options->lower_ffma64 = false;
}

static inline void
trefoil_distrust_ffma(nir_shader_compiler_options *options)
{
   options->lower_ffma16 = true;
   options->lower_ffma32 = true;
   options->lower_ffma64 = true;
}
#endif

/* Whether the driver cannot preserve denormal halves. */
static inline bool
trefoil_cap_fp16_no_denorms(const struct pipe_screen *screen)
{
#if TREFOIL_HAVE_FP16_NO_DENORMS
   return screen->shader_caps[MESA_SHADER_COMPUTE].fp16_no_denorms;
#else
   return false;
#endif
}

/* A mask of the pattern sizes that clear_buffer fills on the device. */
static inline unsigned
trefoil_cap_hw_clear_buffer_sizes(const struct pipe_screen *screen)
{
#if TREFOIL_HAVE_HW_CLEAR_BUFFER_SIZES
   return screen->caps.hw_clear_buffer_sizes;
#else
   return 1 | 2 | 4;
#endif
}

#if !TREFOIL_HAVE_DEVICE_TYPE
enum pipe_device_type {
   PIPE_DEVICE_TYPE_UNKNOWN,
   PIPE_DEVICE_TYPE_INTEGRATED_GPU,
   PIPE_DEVICE_TYPE_DISCRETE_GPU,
   PIPE_DEVICE_TYPE_CPU,
};
#endif

static inline enum pipe_device_type
trefoil_cap_device_type(const struct pipe_screen *screen)
{
#if TREFOIL_HAVE_DEVICE_TYPE
   return screen->caps.device_type;
#else
   return screen->caps.accelerated ? PIPE_DEVICE_TYPE_UNKNOWN : PIPE_DEVICE_TYPE_CPU;
#endif
}
