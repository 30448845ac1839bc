/* A program lists its cases when run with no argument, and runs the one that it is given.
 *
 * A case starts with `b` at the end of an empty kernel. It builds NIR, runs one pass with RUN, and
 * then counts instructions, or gives the inputs values and asks what the kernel stores.
 */
#pragma once

#include <inttypes.h>

#include "passes.h"

static nir_shader_compiler_options options = {.lower_uniforms_to_ubo = true};
static nir_builder builder;
static nir_builder *const b = &builder;

#define FAIL(format, ...)                                                                          \
   do {                                                                                            \
      nir_print_shader(b->shader, stderr);                                                         \
      fprintf(stderr, "%s:%d: " format "\n", __FILE__, __LINE__, __VA_ARGS__);                     \
      exit(1);                                                                                     \
   } while (0)

#define EQ(actual, expected)                                                                       \
   do {                                                                                            \
      const uint64_t actual_ = (actual);                                                           \
      const uint64_t expected_ = (expected);                                                       \
      if (actual_ != expected_)                                                                    \
         FAIL("%s is %#" PRIx64 ", not %#" PRIx64, #actual, actual_, expected_);                   \
   } while (0)

#define CHECK(condition) EQ(!!(condition), true)

/* Runs a pass that must make progress, and validates the shader before and after. */
#define RUN(pass, ...)                                                                             \
   do {                                                                                            \
      nir_validate_shader(b->shader, "before " #pass);                                             \
      CHECK(pass(b->shader, ##__VA_ARGS__));                                                       \
      nir_validate_shader(b->shader, "after " #pass);                                              \
   } while (0)

static struct {
   const char *name;
   void (*run)(void);
} cases[64];
static unsigned num_cases;

#define CASE(function)                                                                             \
   static void function(void);                                                                     \
   __attribute__((constructor)) static void add_##function(void)                                   \
   {                                                                                               \
      cases[num_cases].name = #function;                                                           \
      cases[num_cases++].run = function;                                                           \
   }                                                                                               \
   static void function(void)

static inline void
start_kernel(void)
{
   builder = nir_builder_init_simple_shader(MESA_SHADER_KERNEL, &options, "test");
   b->shader->info.cs.ptr_size = 64;
   b->shader->info.workgroup_size_variable = true;
}

/* The instance of an intrinsic that has this index, or null. */
static inline nir_intrinsic_instr *
find(nir_intrinsic_op op, unsigned index)
{
   nir_foreach_block(block, b->impl) {
      nir_foreach_instr(instr, block) {
         nir_intrinsic_instr *intr =
            instr->type == nir_instr_type_intrinsic ? nir_instr_as_intrinsic(instr) : NULL;
         if (intr && intr->intrinsic == op && index-- == 0)
            return intr;
      }
   }
   return NULL;
}

static inline unsigned
count(nir_intrinsic_op op)
{
   unsigned found = 0;
   while (find(op, found))
      found++;
   return found;
}

static inline unsigned
count_alu(nir_op op)
{
   unsigned found = 0;
   nir_foreach_block(block, b->impl) {
      nir_foreach_instr(instr, block)
         found += instr->type == nir_instr_type_alu && nir_instr_as_alu(instr)->op == op;
   }
   return found;
}

static inline unsigned
count_loops(void)
{
   unsigned found = 0;
   nir_foreach_block(block, b->impl) {
      found +=
         block->cf_node.parent->type == nir_cf_node_loop && nir_cf_node_is_first(&block->cf_node);
   }
   return found;
}

/* Stores a result, for `result` to read. */
static inline void
store(nir_def *value)
{
   nir_store_global(b, value, nir_imm_int64(b, 0), .access = ACCESS_VOLATILE);
}

/* A value that is not known until `set_unknown`. */
static inline nir_def *
unknown(void)
{
   return nir_load_work_dim(b);
}

/* Gives every instance of a system value these components. */
static inline void
set_system_value(nir_intrinsic_op op, uint32_t x, uint32_t y, uint32_t z)
{
   for (nir_intrinsic_instr *intr; (intr = find(op, 0));) {
      b->cursor = nir_before_instr(&intr->instr);
      nir_def *value = nir_trim_vector(b, nir_imm_ivec3(b, x, y, z), intr->def.num_components);
      nir_def_replace(&intr->def, nir_u2uN(b, value, intr->def.bit_size));
   }
}

static inline void
set_unknown(uint32_t value)
{
   set_system_value(nir_intrinsic_load_work_dim, value, 0, 0);
}

static inline void
optimize(void)
{
   nir_shader *nir = b->shader;
   nir_progress(true, b->impl, nir_metadata_none);
   bool progress;
   do {
      progress = nir_lower_vars_to_ssa(nir);
      progress |= nir_opt_copy_prop(nir);
      progress |= nir_opt_constant_folding(nir);
      progress |= nir_opt_remove_phis(nir);
      progress |= nir_opt_dead_cf(nir);
      progress |= nir_opt_dce(nir);
   } while (progress);
}

/* A component of what one of the kernel's global stores stores, once constants are folded. */
static inline uint64_t
result(unsigned index, unsigned component)
{
   optimize();
   nir_intrinsic_instr *intr = find(nir_intrinsic_store_global, index);
   CHECK(intr && nir_src_is_const(intr->src[0]));
   return nir_src_comp_as_uint(intr->src[0], component);
}

static inline uint64_t
bits_of(double value)
{
   return nir_const_value_for_float(value, 64).u64;
}

int
main(int argc, char **argv)
{
   glsl_type_singleton_init_or_ref();
   for (unsigned i = 0; i < num_cases; i++) {
      if (argc < 2) {
         puts(cases[i].name);
      } else if (!strcmp(argv[1], cases[i].name)) {
         start_kernel();
         cases[i].run();
         return 0;
      }
   }
   return argc > 1;
}
