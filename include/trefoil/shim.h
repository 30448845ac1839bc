/* Mesa's inline functions, macros and C++, as symbols that Rust can call. */
#pragma once

#include "compiler/clc/clc.h"
#include "util/format/u_formats.h"

#ifdef __cplusplus
extern "C" {
#endif

struct disk_cache;
struct pipe_context;
struct pipe_resource;
struct pipe_screen;
struct pipe_transfer;

void trefoil_resource_unref(struct pipe_resource *resource);

const char *trefoil_format_name(enum pipe_format format);

/* Binds bytes as a compute constant buffer, through the uploader if the driver wants a resource.
 * Returns false if the uploader is out of memory.
 */
bool trefoil_set_user_constants(struct pipe_context *pipe, unsigned index, const void *data, unsigned size);

/* Creates a constant buffer and maps it coherently, or gives null. The caller owns its reference. */
void *trefoil_map_new_constants(struct pipe_context *pipe, unsigned size, struct pipe_transfer **transfer);

/* Whether the driver has doubles without a software library. */
bool trefoil_has_native_fp64(const struct pipe_screen *screen);

/* Whether llvmpipe and lavapipe get trunc, floor and ceil of doubles right on this host. */
bool trefoil_gallivm_rounds_doubles(void);

/* A cache that no other build of this library shares. Null if it is disabled. */
struct disk_cache *trefoil_disk_cache_create(const char *device);

/* Opens a driver that needs no DRM node: llvmpipe, softpipe or zink. With `inferred`, the user did
 * not ask for it by name, so it fails quietly.
 */
struct pipe_screen *trefoil_create_nodeless_screen(const char *driver, bool inferred);

/* The bytes of private memory that an item can have. */
uint32_t trefoil_max_private_size(const struct pipe_screen *screen);

/* Calls `work`, on a thread of its own, and waits. Gives null, or why it did not return. */
const char *trefoil_guard(void (*work)(void *), void *data);

/* Ends this thread's `work` at once. No lock may be held. */
void trefoil_guard_abandon(const char *reason) __attribute__((noreturn));

/* Make the plugins `trefoil` and `trefoil-limits` known to clang. trefoil_clc_compile calls them. */
void trefoil_register_clang_plugin(void);
void trefoil_register_clang_limits(void);

/* clc's functions of the same names, with C++ exceptions turned into logged failures. Compiling needs
 * trefoil_guard round it.
 */
bool trefoil_clc_compile(const struct clc_compile_args *args, const struct clc_logger *logger,
                         struct clc_binary *out, struct set *dependencies);
bool trefoil_clc_link(const struct clc_linker_args *args, const struct clc_logger *logger, struct clc_binary *out);
bool trefoil_clc_parse(const struct clc_binary *spirv, const struct clc_logger *logger, struct clc_parsed_spirv *out);
bool trefoil_clc_validate(const struct clc_binary *spirv, const struct clc_logger *logger);

/* The module as text, for the caller to free(). Null if that fails. */
char *trefoil_clc_disassemble(const struct clc_binary *spirv);

#ifdef __cplusplus
}
#endif
