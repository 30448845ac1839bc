/* For libclc 22, whose fma() of floats calls a function that it does not define. */

#include "passes.h"

/* The function has to flush, since fma() goes on to give any operand but zero a leading 1. */
void
trefoil_complete_libclc(nir_shader *libclc)
{
   nir_function *flush =
      nir_shader_get_function_for_name(libclc, "_Z37__clc_flush_denormal_if_not_supportedf");
   if (!flush || flush->impl)
      return;

   nir_builder b = nir_builder_at(nir_before_impl(nir_function_impl_create(flush)));
   nir_deref_instr *result =
      nir_build_deref_cast(&b, nir_load_param(&b, 0), nir_var_function_temp, glsl_float_type(), 0);
   nir_def *x = nir_load_param(&b, 1);
   nir_def *has_exponent = nir_test_mask(&b, x, 0x7f800000);
   nir_def *zero = nir_iand_imm(&b, x, 0x80000000);
   nir_store_deref(&b, result, nir_bcsel(&b, has_exponent, x, zero), 0x1);
}
