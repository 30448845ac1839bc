/* Finding the instruction that a driver gets wrong, with NIR's constant evaluator as the oracle.
 *
 * A specimen is a kernel that has not been through trefoil_nir_finalize, with one launch of it. The
 * driver runs a copy that writes each value to a trace. An interpreter then follows that trace: it
 * stops at the first value that cannot be right, and goes on from the driver's wherever several
 * can.
 */
#pragma once

#include "trefoil/nir.h"

/* A function with this in front of an opcode's name, and then "__", stands for that opcode. */
#define TREFOIL_NAME_OPCODE "__trefoil_op_"

enum trefoil_value_class {
   TREFOIL_VALUE_INTEGER,
   TREFOIL_VALUE_FLOAT,
   TREFOIL_VALUE_BOOLEAN,
};

struct trefoil_value_type {
   enum trefoil_value_class value_class;
   /* Zero if it is the instruction's. */
   uint32_t bit_size;
};

struct trefoil_opcode {
   uint32_t op;
   uint32_t num_inputs;
   struct trefoil_value_type inputs[4];
   struct trefoil_value_type output;
};

/* False unless NIR has such an opcode, and it works on each component by itself. */
bool trefoil_describe_opcode(const char *name, struct trefoil_opcode *out);

/* Whether a driver may give `actual`. Sets `expected` in any case. */
bool trefoil_opcode_allows(uint32_t op, uint32_t bit_size, const uint64_t inputs[4],
                           uint64_t actual, uint64_t *expected);

struct trefoil_buffer {
   uint64_t address;
   uint64_t size;
   const uint8_t *bytes;
};

/* What it points to outlives every specimen that is made of it. */
struct trefoil_launch {
   uint32_t block[3];
   uint32_t grid[3];
   uint32_t subgroup_size;
   uint32_t shared_size;

   struct trefoil_buffer blob;
   const struct trefoil_buffer *buffers;
   uint32_t num_buffers;

   /* The address of each shader buffer, if global memory is lowered. */
   const uint64_t *slots;
   uint32_t num_slots;

   /* One more buffer, in the next slot. It takes the table, and then the trace. */
   uint64_t workspace_address;
   uint32_t workspace_size;
};

enum trefoil_verdict {
   TREFOIL_VERDICT_RIGHT,
   TREFOIL_VERDICT_WRONG,
   /* The kernel has no right result, or is too much for the interpreter. */
   TREFOIL_VERDICT_NONE,
};

/* What an instruction is to a reducer. */
enum trefoil_role {
   TREFOIL_ROLE_OTHER,
   TREFOIL_ROLE_VALUE,
   TREFOIL_ROLE_CONDITION,
   TREFOIL_ROLE_EFFECT,
};

enum trefoil_edit_kind {
   /* Launches only the workgroup of the last finding. */
   TREFOIL_EDIT_ONE_WORKGROUP,
   /* Lays the workgroup out along x. */
   TREFOIL_EDIT_FLATTEN,
   /* Leaves only the instruction and `number` levels of the arithmetic before it. */
   TREFOIL_EDIT_ISOLATE,
   /* The same, in a branch that the same invocations take as reached it. */
   TREFOIL_EDIT_ISOLATE_MASKED,
   /* Keeps a value alive and traced. */
   TREFOIL_EDIT_KEEP,
   TREFOIL_EDIT_REMOVE,
   /* Makes a condition `number`. */
   TREFOIL_EDIT_DECIDE,
   /* Makes a constant of what a value was in the invocation of the last finding. */
   TREFOIL_EDIT_FREEZE,
   /* Has each invocation load from the table what a value was at the last finding. */
   TREFOIL_EDIT_CUT,
};

struct trefoil_edit {
   enum trefoil_edit_kind kind;
   /* An instruction's position in the kernel. */
   uint32_t instr;
   uint32_t number;
};

/* The part of a specimen that its user may read. It is a ralloc context, and owns what is here. */
struct trefoil_specimen {
   nir_shader *nir;
   struct trefoil_launch launch;

   uint32_t num_instrs;
   const enum trefoil_role *roles;

   /* What the workspace has to start with. */
   uint8_t *table;
   uint32_t table_size;

   /* Set by trefoil_specimen_instrument: how many bytes after the table the driver may write. */
   uint32_t trace_size;

   /* Set with each verdict. `suspect` is an instruction's position, or negative. */
   int32_t suspect;
   const char *suspect_name;
   const char *finding;
   bool has_race;
};

/* Takes the shader. Of the target, only the screen and the options have to outlive the call. */
struct trefoil_specimen *trefoil_specimen_create(nir_shader *nir,
                                                 const struct trefoil_target *target,
                                                 const struct trefoil_launch *launch);

/* A new specimen from one that has had a verdict. Null if the edits cannot be made. */
struct trefoil_specimen *trefoil_specimen_edit(struct trefoil_specimen *specimen,
                                               const struct trefoil_edit *edits, uint32_t count);

/* Its instructions, as text that it owns. */
const char *trefoil_specimen_print(struct trefoil_specimen *specimen);

/* Runs the kernel with no driver, to see whether it is defined. */
enum trefoil_verdict trefoil_specimen_rehearse(struct trefoil_specimen *specimen);

/* After a rehearsal, gives the finalised shader that writes a trace, for ralloc_free(). A sparse
 * trace disturbs the driver's code less, but may show a wrong value only some way on.
 */
nir_shader *trefoil_specimen_instrument(struct trefoil_specimen *specimen, bool sparse);

/* Takes the trace, and what each of the launch's buffers held once that shader had run. */
enum trefoil_verdict trefoil_specimen_judge(struct trefoil_specimen *specimen, const void *trace,
                                            const uint8_t *const *results);

/* A finalised kernel that does nothing, for ralloc_free(). */
nir_shader *trefoil_nir_blank(const struct trefoil_target *target);

/* Overwrites NIR_SKIP in place, if it is set to something long enough. */
void trefoil_skip_nir_pass(const char *name);

/* False in a build without assertions. */
bool trefoil_print_nir_passes(bool is_on);
