/* The compiler's C and C++, apart from NIR: the compile process, and clc. */
#pragma once

#include "compiler/clc/clc.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Given this one argument, an executable that has Trefoil linked in becomes a compile process. */
#define TREFOIL_COMPILE_PROCESS_OPTION "--trefoil-compile-process"

/* Whether this code is in such an executable, rather than in a shared library. */
bool trefoil_is_in_executable(void);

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
