/* Keeping a kernel within what its driver can run. */
#pragma once

#include "passes.h"

struct pipe_screen;

/* Reshapes a lowered kernel for the driver's limits, or logs the one that it cannot meet. */
bool trefoil_fit(nir_shader *nir, const struct pipe_screen *screen, const struct clc_logger *logger);

/* Counts both ifs and loops. */
bool trefoil_nests_deeper_than(nir_shader *nir, unsigned depth);

/* Turns deep nests of ifs into sequences of shallow ones. */
bool trefoil_flatten_ifs(nir_shader *nir);

/* Turns each long memcpy into a loop of short ones. */
bool trefoil_loop_long_copies(nir_shader *nir);
