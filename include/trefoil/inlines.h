/* Mesa's inline functions and those of mesa_compat.h, as symbols that Rust can call. */
#pragma once

#include "trefoil/mesa_compat.h"
#include "util/format/u_formats.h"

void trefoil_resource_unref(struct pipe_resource *resource);
const char *trefoil_format_name(enum pipe_format format);

unsigned trefoil_hw_clear_buffer_sizes(const struct pipe_screen *screen);
enum pipe_device_type trefoil_device_type(const struct pipe_screen *screen);
