/* The C of src/pipe/mesa: what needs Gallium's macros and inline helpers, or NIR's structs. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct pipe_context;
struct pipe_loader_device;
struct pipe_screen;
struct pipe_transfer;

/* Fills at most `count` entries with the accel nodes that have a driver, as pipe_loader_probe does
 * with render nodes.
 */
void trefoil_probe_accelerators(struct pipe_loader_device **devices, int count);

/* Opens a driver that needs no DRM node: llvmpipe, softpipe or zink. With `inferred`, the user did
 * not ask for it by name, so it fails quietly.
 */
struct pipe_screen *trefoil_create_nodeless_screen(const char *driver, bool inferred);

/* Switches off llvmpipe's 8-bit sampling. Call it before any screen of llvmpipe has a context. */
void trefoil_llvmpipe_sample_in_floats(void);

/* Whether the driver has doubles without a software library. */
bool trefoil_has_native_fp64(const struct pipe_screen *screen);

/* Whether llvmpipe and lavapipe get trunc, floor and ceil of doubles right on this host. */
bool trefoil_gallivm_rounds_doubles(bool is_patched, uint32_t lanes);

bool trefoil_host_has_fma(void);

/* Gives the screen's name, caps and NIR options, for the caller to free(). Null if memory ran out. */
void *trefoil_describe_screen(struct pipe_screen *screen, size_t *size);

/* Makes a screen of those, whose only hooks are get_name and destroy. Null if memory ran out. */
struct pipe_screen *trefoil_create_stand_in_screen(const void *description, size_t size);

/* Binds bytes as a compute constant buffer, through the uploader if the driver wants a resource.
 * Returns false if the uploader is out of memory.
 */
bool trefoil_set_user_constants(struct pipe_context *pipe, unsigned index, const void *data,
                                unsigned size);

/* Creates a constant buffer and maps it coherently, or gives null. The caller owns a reference. */
void *trefoil_map_new_constants(struct pipe_context *pipe, unsigned size,
                                struct pipe_transfer **transfer);
