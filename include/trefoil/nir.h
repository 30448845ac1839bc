/* From SPIR-V to the NIR that a driver takes, in four steps:
 *
 *    trefoil_nir_translate   one kernel as NIR, with its arguments still variables
 *    trefoil_nir_lower       optimises it, and reports which inputs and bindings it needs
 *    trefoil_nir_finish      reads those inputs from constant buffer 0, where the caller put them
 *    trefoil_nir_finalize    runs the last workarounds, and the driver's finalize_nir
 *
 * The first three run in a compile process, where the screen has caps and NIR options but no hooks.
 *
 * Functions that take a logger give it the reason when they fail.
 */
#pragma once

#include "compiler/clc/clc.h"
#include "trefoil_rows.h"

struct disk_cache;
struct nir_shader_compiler_options;
struct pipe_screen;

/* Names that the caller gives to variables, for what spirv_to_nir would lose. The first goes on
 * with an offset into the program's globals. The others are for built-ins that it takes for their
 * like.
 */
#define TREFOIL_NAME_GLOBAL_AT    "trefoil: global at "
#define TREFOIL_NAME_ENQUEUED     "trefoil: enqueued"
#define TREFOIL_NAME_OWN_SUBGROUP "trefoil: own sub-group"

/* With its id, the name of a constant variable whose bytes spirv/tables.rs has put in decorations. */
#define TREFOIL_NAME_TABLE "trefoil: table "

/* A loop with an unroll hint starts by storing its count to a private variable of this name. */
#define TREFOIL_NAME_UNROLL "trefoil: unroll"

/* Each call of printf becomes one of a function of this name, which has no body. */
#define TREFOIL_NAME_PRINTF "trefoil: printf"

/* The driver that a kernel is compiled for. */
struct trefoil_target {
   struct pipe_screen *screen;

   /* A mask of enum trefoil_lowering, and the screen's options and caps as those leave them. */
   uint32_t lower;
   const struct nir_shader_compiler_options *options;
   uint32_t address_bits;

   const uint32_t *spirv_capabilities;
   uint32_t num_spirv_capabilities;

   /* The bytes of private memory that an invocation can have. */
   uint32_t max_private_size;

   /* Whether the driver keeps denormal floats, so that NIR has to. */
   bool float_denormals;

   /* Whether the driver is given 32-bit atomic fadd. */
   bool adds_floats_atomically;

   /* A field for each row of src/pipe/mesa/quirks. */
   struct trefoil_quirks quirks;
};

/* Inputs are numbered: these first, then TREFOIL_INPUTS_PER_ARG for each argument. */
enum trefoil_hidden_input {
   TREFOIL_INPUT_WORK_DIM,
   TREFOIL_INPUT_GLOBAL_OFFSET,
   TREFOIL_INPUT_GROUP_OFFSET,
   TREFOIL_INPUT_GROUP_COUNT,
   TREFOIL_INPUT_GLOBAL_SIZE,
   TREFOIL_INPUT_ENQUEUED_BLOCK,
   TREFOIL_INPUT_CONSTANT_DATA,
   TREFOIL_INPUT_PROGRAM_GLOBALS,
   TREFOIL_INPUT_PRINTF_BUFFER,
   TREFOIL_FIRST_ARG_INPUT,
};

enum trefoil_arg_input {
   TREFOIL_ARG_VALUE,
   TREFOIL_ARG_IMAGE_FORMAT,
   TREFOIL_ARG_IMAGE_ORDER,
   TREFOIL_ARG_SAMPLER_MODE,
   TREFOIL_ARG_SAMPLER_NORMALIZED,
   TREFOIL_ARG_SAMPLER_REPEATS,
   TREFOIL_INPUTS_PER_ARG,
};

/* The bits of a TREFOIL_ARG_SAMPLER_MODE. */
#define TREFOIL_SAMPLER_NORMALIZED 1
#define TREFOIL_SAMPLER_LINEAR     2

struct trefoil_input {
   /* Set by trefoil_nir_lower. `written` means that, as a pointer, it may be stored through. */
   bool read;
   bool written;

   /* Set by the caller for trefoil_nir_finish. `extended` means widened to 32 bits. */
   bool extended;
   uint32_t offset;
};

enum trefoil_arg_class {
   TREFOIL_CLASS_INTEGER,
   TREFOIL_CLASS_FLOAT,
   TREFOIL_CLASS_STRUCT,
   TREFOIL_CLASS_SAMPLER,
   /* The rest are images. */
   TREFOIL_CLASS_IMAGE_BUFFER,
   TREFOIL_CLASS_IMAGE_1D,
   TREFOIL_CLASS_IMAGE_1D_ARRAY,
   TREFOIL_CLASS_IMAGE_2D,
   TREFOIL_CLASS_IMAGE_2D_ARRAY,
   TREFOIL_CLASS_IMAGE_3D,
};

struct trefoil_arg_type {
   enum trefoil_arg_class arg_class;
   uint32_t size;
   uint32_t align;
};

/* Told of each scalar within an argument, in order. */
typedef void (*trefoil_component_cb)(void *data, uint32_t offset, uint32_t size);

enum trefoil_binding_kind {
   TREFOIL_BINDING_SAMPLER_VIEW,
   TREFOIL_BINDING_IMAGE,
   TREFOIL_BINDING_SAMPLER,
   TREFOIL_BINDING_INLINE_SAMPLER,
};

struct trefoil_binding {
   enum trefoil_binding_kind kind;
   uint32_t arg;

   /* For an inline sampler, with SPIR-V's addressing mode. */
   uint32_t addressing_mode;
   bool linear;
   bool normalized;
};

struct trefoil_lower_options {
   uint32_t num_args;
   /* For each argument, its alignment if it is a local pointer, and otherwise zero. */
   const uint32_t *local_align;

   /* Whether the module has that capability. */
   bool generic_pointers;

   /* If not zero, the only workgroup size that the kernel is launched with. Those launches have
    * no offset, are not split, and have ids below 2^31.
    */
   uint32_t block[3];

   /* The same size, with no promise about the launches. */
   uint32_t fixed_block[3];

   /* Whether the driver's workgroup size may be less than the enqueued one. */
   bool non_uniform;
};

struct trefoil_printf_format {
   const char *strings;
   uint32_t strings_size;
   const unsigned *arg_sizes;
   uint32_t num_args;
};

/* The arrays live as long as the shader. Bindings of one kind are in the order of their slots. */
struct trefoil_lowered {
   struct trefoil_input *inputs;
   uint32_t num_inputs;
   struct trefoil_binding *bindings;
   uint32_t num_bindings;
   struct trefoil_printf_format *printf_formats;
   uint32_t num_printf_formats;
   uint8_t *constant_data;
   uint32_t constant_data_size;
   uint32_t shared_size;
   uint32_t scratch_size;
};

struct trefoil_blob_layout {
   const struct trefoil_input *inputs;
   /* The number of each input that is a global address, in the order of binding. */
   const uint32_t *globals;
   uint32_t num_globals;
   uint32_t size;
   uint32_t narrowest_load;
   bool swap_bytes;
};

/* With `on_stack`, a subgroup's private memory is on the stack of one of the driver's threads. With
 * `large_on_heap` as well, that holds only for a small amount.
 */
uint32_t trefoil_max_private_size(bool on_stack, bool large_on_heap, uint32_t subgroup_size);

/* For a driver that runs on the host, keeps ffma fused if the CPU has FMA. Call it before anything
 * is compiled for the screen.
 */
void trefoil_keep_fma(struct pipe_screen *screen);

/* Whether the driver's ffma of that size rounds once. */
bool trefoil_fuses(const struct nir_shader_compiler_options *options, unsigned bit_size);

/* The screen's options as lowerings change them, for ralloc_free(). Null if they do not. */
const struct nir_shader_compiler_options *trefoil_nir_options(const struct pipe_screen *screen,
                                                              uint32_t lower);

nir_shader *trefoil_nir_load_libclc(const struct trefoil_target *target, struct disk_cache *cache);

/* `libclc` may be null, which fails for a kernel that needs it. */
nir_shader *trefoil_nir_translate(const struct trefoil_target *target,
                                  const struct clc_binary *spirv, const char *kernel,
                                  const nir_shader *libclc, const struct clc_logger *logger);

/* For a shader straight from trefoil_nir_translate. False if there is no such argument. */
bool trefoil_nir_describe_arg(nir_shader *nir, uint32_t index, struct trefoil_arg_type *out,
                              trefoil_component_cb component, void *data);

bool trefoil_nir_lower(nir_shader *nir, const struct trefoil_target *target,
                       const struct trefoil_lower_options *options, struct trefoil_lowered *out,
                       const struct clc_logger *logger);

void trefoil_nir_finish(nir_shader *nir, const struct trefoil_target *target,
                        const struct trefoil_blob_layout *blob);

/* The shader has the screen's own options by now, as it does once it has been deserialised. */
void trefoil_nir_finalize(nir_shader *nir, const struct trefoil_target *target);

/* The caller frees the text with ralloc_free(). */
char *trefoil_nir_print(nir_shader *nir);
