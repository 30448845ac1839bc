/* Mesa's inline functions, as symbols that Rust can call. */
#pragma once

#include "util/format/u_formats.h"

struct pipe_resource;

void trefoil_resource_unref(struct pipe_resource *resource);
const char *trefoil_format_name(enum pipe_format format);
