/* Mesa's inline functions and those of mesa_compat.h, as symbols that Rust can call. */
#pragma once

#include "trefoil/mesa_compat.h"
#include "util/format/u_formats.h"
#include "util/u_debug.h"

struct nir_shader;

void trefoil_resource_ref(struct pipe_resource *resource);
void trefoil_resource_unref(struct pipe_resource *resource);
const char *trefoil_format_name(enum pipe_format format);

unsigned trefoil_hw_clear_buffer_sizes(const struct pipe_screen *screen);
enum pipe_device_type trefoil_device_type(const struct pipe_screen *screen);

/* A hash of the binary that Trefoil is in. Returns false if it has no identity. */
bool trefoil_build_id(uint8_t id[32]);

/* Makes `size` the shader's only shared memory, if that is more than its static part. */
void trefoil_nir_grow_shared_size(struct nir_shader *nir, uint32_t size);

/* A callback that appends a line to the ralloc string `*text` for each shader-db message. */
struct util_debug_callback trefoil_shader_info_callback(char **text);
