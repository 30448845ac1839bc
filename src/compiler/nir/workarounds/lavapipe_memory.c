/* For zink over lavapipe, up to Mesa 26.2 at least. */

#include "emulate/emulate.h"

/* lavapipe has the bug that gallivm_uniform_loads.c describes, and zink optimises that fix away.
 * But a load from an address that may differ between lanes is masked.
 */
static bool
make_divergent(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   if ((intr->intrinsic != nir_intrinsic_load_global &&
        intr->intrinsic != nir_intrinsic_load_global_constant) ||
       intr->instr.block->cf_node.parent->type == nir_cf_node_function)
      return false;

   /* Which addresses lavapipe finds uniform depends on the workgroup's size, so all are treated. */
   b->cursor = nir_before_instr(&intr->instr);
   nir_def *unknown_zero = nir_ushr_imm(b, nir_channel(b, nir_load_workgroup_id(b), 2), 31);
   nir_def *zero = nir_iand(b, nir_load_subgroup_invocation(b), unknown_zero);
   nir_src_rewrite(&intr->src[0], nir_iadd(b, intr->src[0].ssa, nir_u2u64(b, zero)));
   return true;
}

bool
trefoil_hide_uniform_addresses(nir_shader *nir)
{
   return nir_shader_intrinsics_pass(nir, make_divergent, nir_metadata_control_flow, NULL);
}

static bool
gather_shared_width(nir_builder *b, nir_intrinsic_instr *intr, void *widths)
{
   switch (intr->intrinsic) {
   case nir_intrinsic_store_shared:
      *(unsigned *)widths |= nir_src_bit_size(intr->src[0]);
      break;
   case nir_intrinsic_load_shared:
   case nir_intrinsic_shared_atomic:
   case nir_intrinsic_shared_atomic_swap:
      *(unsigned *)widths |= intr->def.bit_size;
      break;
   default:
      break;
   }
   return false;
}

static bool
find_wide_atomic(nir_builder *b, nir_intrinsic_instr *intr, void *found)
{
   if (intr->intrinsic == nir_intrinsic_shared_atomic ||
       intr->intrinsic == nir_intrinsic_shared_atomic_swap)
      *(bool *)found |= intr->def.bit_size == 64;
   return false;
}

/* Without VK_KHR_workgroup_memory_explicit_layout, zink gives each width its own shared memory. */
bool
trefoil_unify_shared_widths(nir_shader *nir)
{
   unsigned widths = 0;
   bool has_wide_atomic = false;
   nir_shader_intrinsics_pass(nir, gather_shared_width, nir_metadata_all, &widths);
   nir_shader_intrinsics_pass(nir, find_wide_atomic, nir_metadata_all, &has_wide_atomic);
   if (util_bitcount(widths) < 2 || has_wide_atomic)
      return false;

   nir->info.shared_size = align(nir->info.shared_size, 4);
   return trefoil_lower_memory_to_dwords(nir, nir_var_mem_shared);
}
