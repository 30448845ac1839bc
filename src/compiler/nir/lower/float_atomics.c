/* Atomics on floats, from compare-and-swap where the driver has none of its own.
 *
 * Gallium's only cap for them is about sums of 32-bit floats.
 */

#include "passes.h"

static bool
is_on_integers(const nir_instr *instr, const void *data)
{
   const nir_atomic_op op = nir_intrinsic_atomic_op(nir_instr_as_intrinsic(instr));
   return nir_atomic_op_type(op) != nir_type_float;
}

static bool
is_on_integers_or_adds_floats(const nir_instr *instr, const void *data)
{
   const nir_intrinsic_instr *atomic = nir_instr_as_intrinsic(instr);
   return is_on_integers(instr, data) ||
          (nir_intrinsic_atomic_op(atomic) == nir_atomic_op_fadd && atomic->def.bit_size == 32);
}

bool
trefoil_lower_float_atomics(nir_shader *nir, bool adds_floats)
{
   return nir_lower_atomics(nir, adds_floats ? is_on_integers_or_adds_floats : is_on_integers);
}
