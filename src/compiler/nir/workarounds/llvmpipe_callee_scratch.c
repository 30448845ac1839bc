/* For llvmpipe, up to Mesa 26.2 at least.
 *
 * A kernel with barriers is a coroutine, and LLVM puts its scratch in the frame only if it sees a
 * use after a barrier. It does not see those of other functions, which then write to a part of the
 * stack that has been given up. So the kernel ends with a store of its own.
 */

#include "passes.h"

bool
trefoil_keep_scratch_for_callees(nir_shader *nir)
{
   if (!nir->info.uses_control_barrier || !nir->scratch_size ||
       exec_list_is_singular(&nir->functions))
      return false;

   nir_builder b = nir_builder_at(nir_after_impl(nir_shader_get_entrypoint(nir)));
   nir_store_scratch(&b, nir_imm_intN_t(&b, 0, 8), nir_imm_int(&b, 0));
   nir_foreach_function_impl(impl, nir)
      nir_progress(impl == b.impl, impl, nir_metadata_control_flow);
   return true;
}
