/* libclc's functions of doubles count on an fma that rounds once, and some drivers have only one
 * that may round twice.
 */

#include "passes.h"
#include "pipe/p_screen.h"
#include "trefoil/gallium.h"
#include "util/u_call_once.h"

/* Only llvmpipe runs on the host, and all its screens have the same options. */
static nir_shader_compiler_options host_options;

static void
init_host_options(const void *own)
{
   host_options = *(const nir_shader_compiler_options *)own;
   trefoil_claim_ffma32(&host_options);
   trefoil_claim_ffma64(&host_options);
}

void
trefoil_keep_fma(struct pipe_screen *screen)
{
   const nir_shader_compiler_options **options = &screen->nir_options[MESA_SHADER_COMPUTE];
   if (trefoil_host_has_fma() && !trefoil_has_ffma(*options, 64)) {
      static util_once_flag once = UTIL_ONCE_FLAG_INIT;
      util_call_once_data(&once, init_host_options, *options);
      *options = &host_options;
   }
}

bool
trefoil_fuses(const nir_shader_compiler_options *options, unsigned bit_size)
{
   return options && trefoil_has_ffma(options, bit_size);
}

static bool
weaken(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->op != nir_op_ffma)
      return false;

   /* LLVM would fold a product of two constants, and round it. */
   if (nir_src_is_const(alu->src[0].src) && nir_src_is_const(alu->src[1].src)) {
      b->cursor = nir_before_instr(&alu->instr);
      nir_src_rewrite(&alu->src[0].src, trefoil_hide_value(b, alu->src[0].src.ssa));
   }
   alu->op = nir_op_ffma_weak;
   return true;
}

/* gallivm has no case for ffma, but emits the host's fused instruction for ffma_weak. */
bool
trefoil_weaken_claimed_ffma(nir_shader *nir)
{
   return nir->options == &host_options &&
          nir_shader_alu_pass(nir, weaken, nir_metadata_control_flow, NULL);
}

/* Rounds to 26 bits, which leaves a rest of 26 bits too. */
static nir_def *
upper_half(nir_builder *b, nir_def *x)
{
   return nir_iand_imm(b, nir_iadd_imm(b, x, 1 << 26), ~BITFIELD64_MASK(27));
}

/* Halves a huge factor, so that neither its upper half nor the product of two such halves
 * overflows.
 */
static nir_def *
scale_for(nir_builder *b, nir_def *x, double if_huge)
{
   nir_def *is_huge = nir_flt(b, nir_imm_double(b, 0x1p500), nir_fabs(b, x));
   return nir_bcsel(b, is_huge, nir_imm_double(b, if_huge), nir_imm_double(b, 1));
}

/* What rounding x * y loses, by Dekker's method. */
static nir_def *
product_error(nir_builder *b, nir_def *x, nir_def *y)
{
   nir_def *undo = nir_fmul(b, scale_for(b, x, 2), scale_for(b, y, 2));
   x = nir_fmul(b, x, scale_for(b, x, 0.5));
   y = nir_fmul(b, y, scale_for(b, y, 0.5));

   nir_def *x_high = upper_half(b, x);
   nir_def *x_low = nir_fsub(b, x, x_high);
   nir_def *y_high = upper_half(b, y);
   nir_def *y_low = nir_fsub(b, y, y_high);
   nir_def *error = nir_fsub(b, nir_fmul(b, x_high, y_high), nir_fmul(b, x, y));
   error = nir_fadd(b, error, nir_fmul(b, x_high, y_low));
   error = nir_fadd(b, error, nir_fmul(b, x_low, y_high));
   return nir_fmul(b, nir_fadd(b, error, nir_fmul(b, x_low, y_low)), undo);
}

/* The product and Knuth's sum are exact. Only adding their errors rounds, so unless the product
 * underflows, the result is a hair over half an ulp out at most, and exact if it can be.
 */
static nir_def *
build_fma(nir_builder *b, nir_def *x, nir_def *y, nir_def *z)
{
   nir_def *product = nir_fmul(b, x, y);
   nir_def *error = product_error(b, x, y);
   nir_def *sum = nir_fadd(b, product, z);
   nir_def *from_z = nir_fsub(b, sum, product);
   nir_def *lost = nir_fsub(b, product, nir_fsub(b, sum, from_z));
   error = nir_fadd(b, error, nir_fadd(b, lost, nir_fsub(b, z, from_z)));

   /* An infinity makes the error NaN, and adding a zero could change a zero's sign. */
   nir_def *matters = nir_flt(b, nir_imm_double(b, 0), nir_fabs(b, error));
   return nir_bcsel(b, matters, nir_fadd(b, sum, error), sum);
}

static bool
emulate(nir_builder *b, nir_alu_instr *alu, void *data)
{
   if (alu->op != nir_op_ffma || alu->def.bit_size != 64)
      return false;

   b->cursor = nir_before_instr(&alu->instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *sources[3];
   for (unsigned i = 0; i < 3; i++)
      sources[i] = nir_ssa_for_alu_src(b, alu, i);
   nir_def_replace(&alu->def, build_fma(b, sources[0], sources[1], sources[2]));
   return true;
}

bool
trefoil_emulate_fma64(nir_shader *nir)
{
   return nir_shader_alu_pass(nir, emulate, nir_metadata_control_flow, NULL);
}
