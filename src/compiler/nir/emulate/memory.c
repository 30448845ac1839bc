/* Loads and stores of the sizes that a driver has. */

#include "emulate.h"

static nir_mem_access_size_align
aligned_access(nir_intrinsic_op op, uint8_t bytes, uint8_t bit_size, uint32_t align_mul,
               uint32_t align_offset, bool offset_is_const, enum gl_access_qualifier access,
               const void *widest)
{
   const unsigned size =
      MIN3(bit_size / 8, nir_combined_align(align_mul, align_offset), *(const unsigned *)widest);
   return (nir_mem_access_size_align){
      .num_components = CLAMP(bytes / size, 1, 4),
      .bit_size = size * 8,
      .align = size,
      .shift = nir_mem_access_shift_method_scalar,
   };
}

bool
trefoil_align_memory(nir_shader *nir, nir_variable_mode modes, unsigned widest)
{
   const nir_lower_mem_access_bit_sizes_options options = {
      .callback = aligned_access,
      .modes = modes,
      .cb_data = &widest,
   };
   return nir_lower_mem_access_bit_sizes(nir, &options);
}

/* What is less aligned goes a dword at a time, so that none is touched without need. */
static nir_mem_access_size_align
dword_access(nir_intrinsic_op op, uint8_t bytes, uint8_t bit_size, uint32_t align_mul,
             uint32_t align_offset, bool offset_is_const, enum gl_access_qualifier access,
             const void *data)
{
   const bool is_aligned = nir_combined_align(align_mul, align_offset) >= 4;
   return (nir_mem_access_size_align){
      .num_components = is_aligned ? CLAMP(bytes / 4, 1, 4) : 1,
      .bit_size = 32,
      .align = 4,
      .shift = nir_mem_access_shift_method_scalar,
   };
}

bool
trefoil_lower_memory_to_dwords(nir_shader *nir, nir_variable_mode modes)
{
   const nir_lower_mem_access_bit_sizes_options options = {
      .callback = dword_access,
      .modes = modes,
      .may_lower_unaligned_stores_to_atomics = true,
   };
   return nir_lower_mem_access_bit_sizes(nir, &options);
}
