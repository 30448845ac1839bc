/* For NVIDIA's Vulkan below zink, up to driver 580 at least.
 *
 * In a loop, a 64-bit atomic in shared memory can give the wrong old value to a lane whose address
 * is in the same bank as another's. Its compare-and-swap is right.
 */

#include "passes.h"

static bool
is_right(const nir_instr *instr, const void *data)
{
   const nir_intrinsic_instr *atomic = nir_instr_as_intrinsic(instr);
   return atomic->intrinsic != nir_intrinsic_shared_atomic || atomic->def.bit_size != 64;
}

bool
trefoil_lower_long_shared_atomics(nir_shader *nir)
{
   return nir_lower_atomics(nir, is_right);
}
