/* For libclc 22, whose fma() of floats calls a function that it does not define. */

#include "passes.h"

/* OpenCL never requires that a denormal be flushed, so the function may give back its argument. */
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
   nir_store_deref(&b, result, nir_load_param(&b, 1), 0x1);
}
