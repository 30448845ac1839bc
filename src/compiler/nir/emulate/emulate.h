/* Passes that emulate what a driver lacks. Each runs only for its bit of trefoil_target::lower. */
#pragma once

#include "passes.h"

/* Turns each global access into one of the shader buffer that its pointer is bound as. Runs while
 * inputs are still load_kernel_input.
 */
bool trefoil_lower_global_to_ssbo(nir_shader *nir, const struct trefoil_blob_layout *blob);

/* Declares the next one. */
void trefoil_add_shader_buffer(nir_shader *nir);

/* Has each access in `modes` move one to four aligned dwords. A narrower store becomes atomics. */
bool trefoil_lower_memory_to_dwords(nir_shader *nir, nir_variable_mode modes);

/* Splits accesses into at most four aligned components of at most `widest` bytes. */
bool trefoil_align_memory(nir_shader *nir, nir_variable_mode modes, unsigned widest);

/* Leaves no 8- or 16-bit value but those that an intrinsic takes or gives. ALUs must be scalar. */
bool trefoil_lower_narrow_alu(nir_shader *nir);

/* Gives the driver only normalised samplers, or only such where a 3D image is sampled. */
bool trefoil_normalize_samplers(nir_shader *nir, bool only_3d);

/* Gives each pair of a read-only image and a sampler one slot for both, as GL has it, in place of
 * nir_lower_cl_images. Adds their bindings to `out`.
 */
void trefoil_combine_samplers(nir_shader *nir, const struct pipe_caps *caps,
                              struct trefoil_lowered *out);

/* Runs those of these passes that the target asks for, on a kernel that is otherwise finished. */
void trefoil_emulate(nir_shader *nir, const struct trefoil_target *target);

bool trefoil_lower_rotate(nir_shader *nir);
