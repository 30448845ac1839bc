/* Moving vectors of bytes and shorts through global memory as dwords.
 *
 * llvmpipe gathers or scatters each component by itself. No host has an instruction for that below
 * 32 bits, so LLVM makes a branch for each lane, and takes quadratic time over many of them.
 */

#include "passes.h"

static nir_mem_access_size_align
widest_access(nir_intrinsic_op op, uint8_t bytes, uint8_t bit_size, uint32_t align_mul,
              uint32_t align_offset, bool offset_is_const, enum gl_access_qualifier access,
              const void *data)
{
   const unsigned align = nir_combined_align(align_mul, align_offset);
   const unsigned unit = MIN3(4, align, 1u << util_logbase2(bytes));
   const unsigned size = MAX2(bit_size / 8, unit);
   const unsigned count = bytes / size;
   return (nir_mem_access_size_align){
      .num_components = nir_num_components_valid(count) ? count : 4,
      .bit_size = size * 8,
      .align = unit,
      .shift = nir_mem_access_shift_method_scalar,
   };
}

bool
trefoil_widen_global_access(nir_shader *nir)
{
   const nir_lower_mem_access_bit_sizes_options options = {
      .callback = widest_access,
      .modes = nir_var_mem_global | nir_var_mem_constant,
   };
   return nir_lower_mem_access_bit_sizes(nir, &options);
}
