/* For softpipe, up to Mesa 26.2 at least.
 *
 * It pads each row of a workgroup to a multiple of four lanes. The extra lanes store nothing, but
 * they branch, so one can stay in a loop that every work-item has left.
 */

#include "passes.h"

bool
trefoil_skip_padding_lanes(nir_shader *nir)
{
   const unsigned row = nir->info.workgroup_size[0];
   if (nir->info.workgroup_size_variable || row % 4 == 0)
      return false;

   nir_function_impl *impl = nir_shader_get_entrypoint(nir);
   nir_cf_list body;
   nir_cf_list_extract(&body, &impl->body);

   /* NIR would fold a comparison of the id, since it knows that the id is within the row. */
   nir_builder b = nir_builder_at(nir_before_impl(impl));
   nir_def *x = nir_channel(&b, nir_load_local_invocation_id(&b), 0);
   nir_push_if(&b, nir_flt_imm(&b, nir_u2f32(&b, x), row));
   nir_cf_reinsert(&body, b.cursor);
   return nir_progress(true, impl, nir_metadata_none);
}
