/* The compiler's C and C++, apart from NIR: the disk cache, the guard, and clc. */
#pragma once

#include "compiler/clc/clc.h"

#ifdef __cplusplus
extern "C" {
#endif

struct disk_cache;
struct pipe_screen;

/* A cache that no other build of this library shares. Null if it is disabled. */
struct disk_cache *trefoil_disk_cache_create(const char *device);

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
