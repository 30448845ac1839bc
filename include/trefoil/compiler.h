/* The compiler's C and C++, apart from NIR: the disk cache, the compile process, and clc. */
#pragma once

#include "compiler/clc/clc.h"

#ifdef __cplusplus
extern "C" {
#endif

struct disk_cache;
struct pipe_screen;

#define TREFOIL_DRIVER_KEY_SIZE 32

/* A hash of the driver's build and flags. `key` is left as it is if the driver has no disk cache.
 */
void trefoil_disk_cache_driver_key(struct pipe_screen *screen,
                                   uint8_t key[TREFOIL_DRIVER_KEY_SIZE]);

/* A cache for one serialised target, with this build of each library. Null if it is disabled. */
struct disk_cache *trefoil_disk_cache_create(const void *target, size_t target_size);

/* Given this one argument, an executable that has Trefoil linked in becomes a compile process. */
#define TREFOIL_COMPILE_PROCESS_OPTION "--trefoil-compile-process"

/* Whether this code is in such an executable, rather than in a shared library. */
bool trefoil_is_in_executable(void);

/* Whether each instruction has the operands that its opcode takes, and defines an id within bounds.
 */
bool trefoil_spirv_check_grammar(const struct clc_binary *spirv, const struct clc_logger *logger);

enum trefoil_word_kind {
   TREFOIL_WORD_LITERAL,
   TREFOIL_WORD_ID,
   TREFOIL_WORD_RESULT,
};

/* The same, and marks the ids in `kinds`, which is null or has an entry for each word. */
bool trefoil_spirv_parse(const struct clc_binary *spirv, const struct clc_logger *logger,
                         enum trefoil_word_kind *kinds);

/* Make Trefoil's plugins known to clang. `compile` calls them. */
void trefoil_register_clang_plugin(void);
void trefoil_register_clang_dialect(void);
void trefoil_register_clang_limits(void);

/* clc's functions of like names, with C++ exceptions turned into logged failures. */
struct trefoil_clc_functions {
   bool (*compile)(const struct clc_compile_args *args, const struct clc_logger *logger,
                   struct clc_binary *out, struct set *dependencies);
   bool (*parse)(const struct clc_binary *spirv, const struct clc_logger *logger,
                 struct clc_parsed_spirv *out);
   bool (*validate)(const struct clc_binary *spirv, const struct clc_logger *logger);
   void (*free_spirv)(struct clc_binary *spirv);
   void (*free_parsed)(struct clc_parsed_spirv *parsed);

   /* The module as text, for the caller to free(). Null if that fails. */
   char *(*disassemble)(const struct clc_binary *spirv);
};

/* The shared module that exports those as `trefoil_clc`. */
extern const uint8_t trefoil_clc_module[];
extern const size_t trefoil_clc_module_size;

/* The sonames of the parts of the toolchain that it needs, and then null. */
extern const char *const trefoil_clc_libraries[];

#ifdef __cplusplus
}
#endif
