/* What calls.c does to the functions that it does not simply inline.
 *
 * Each list has a `nir_function *` for each of them, with callees before their callers.
 */
#pragma once

#include "passes.h"

/* llvmpipe has room for 32, and two are its own. */
#define TREFOIL_MAX_PARAMS 30

/* Has each function make the values itself that all its callers pass: constants, and the kernel's
 * arguments. Those parameters are then unused.
 */
void trefoil_propagate_arguments(const struct util_dynarray *functions);

/* Gives functions that are to stay the parameters that a driver can take: none that is unused or a
 * boolean, and few enough. System values become parameters too.
 */
void trefoil_fit_parameters(const struct util_dynarray *functions);

/* Whether that would leave few enough. */
bool trefoil_can_fit_parameters(const nir_function *function);

/* Inlines one copy of each function, for all its calls in `impl`. Neither they nor `impl` may have
 * a barrier or a subgroup operation.
 */
void trefoil_share_calls(nir_function_impl *impl, const struct util_dynarray *functions);

/* For a variable that can hold the value. */
static inline const glsl_type *
trefoil_type_of(const nir_def *def)
{
   return def->bit_size == 1
             ? glsl_bvec_type(def->num_components)
             : glsl_vector_type(glsl_uintN_t_type(def->bit_size)->base_type, def->num_components);
}

static inline nir_call_instr *
trefoil_as_call(nir_instr *instr)
{
   return instr->type == nir_instr_type_call ? nir_instr_as_call(instr) : NULL;
}
