/* The NIR that `trefoil reduce` builds. src/compiler/debugger.rs is the only caller.
 *
 * An instruction is named by its position in the text of the kernel.
 */
#pragma once

#include "trefoil/nir.h"

/* A function with this in front of an opcode's name, and then "__", stands for that opcode. */
#define TREFOIL_NAME_OPCODE "__trefoil_op_"

/* A kernel that has not been through trefoil_nir_finalize, with the shape of one launch. It is a
 * ralloc context, and owns what it points to.
 */
struct trefoil_test_case {
   nir_shader *nir;
   /* Only its screen and its options have to outlive the test case. */
   struct trefoil_target target;
   uint32_t block[3];
   uint32_t grid[3];

   /* One more buffer than the kernel had. It takes the table, and then the trace. */
   uint64_t workspace_address;
   uint32_t workspace_slot;

   /* The values that edits have had the kernel load. */
   uint8_t *table;
   uint32_t table_size;
};

/* Where the interpreter stopped in a test case. */
struct trefoil_stop {
   uint32_t workgroup[3];
   uint32_t num_lanes;
   /* The lane that went wrong, and for each lane whether it was active. */
   uint32_t lane;
   const uint64_t *is_active;
   /* By the index of a def, then by component, and then by lane. */
   const uint64_t *const *values;
};

/* Copies the description, and takes its shader. The table must be empty. */
struct trefoil_test_case *trefoil_test_case_create(const struct trefoil_test_case *description);

/* Gives a finalized copy of the kernel, for ralloc_free(), that writes to the trace each value for
 * whose position `is_traced` is set. An invocation has `stride` dwords there, and once it has
 * filled `capacity` of them it writes every further value just after those.
 */
nir_shader *trefoil_test_case_instrument(const struct trefoil_test_case *test,
                                         const bool *is_traced, uint32_t capacity, uint32_t stride);

/* A finalized kernel that does nothing, for ralloc_free(). */
nir_shader *trefoil_nir_blank(const struct trefoil_target *target);

/* Starts a new test case as a copy of `old`. Both arguments have to outlive the editor. */
struct trefoil_editor *trefoil_edit_begin(struct trefoil_test_case *old,
                                          const struct trefoil_stop *stop);

/* Frees the editor. */
struct trefoil_test_case *trefoil_edit_end(struct trefoil_editor *editor);

/* `Edit` in debugger.rs describes these. Each of the first three has to be an editor's only edit,
 * and gives false if it cannot be made.
 */
bool trefoil_edit_keep_workgroup(struct trefoil_editor *editor);
bool trefoil_edit_flatten(struct trefoil_editor *editor);
bool trefoil_edit_isolate(struct trefoil_editor *editor, uint32_t at, uint32_t depth, bool masked);

/* No instruction may be edited twice. The first of these takes an intrinsic, and the rest take an
 * instruction whose result is not a deref.
 */
void trefoil_edit_remove(struct trefoil_editor *editor, uint32_t at);
void trefoil_edit_keep(struct trefoil_editor *editor, uint32_t at);
void trefoil_edit_decide(struct trefoil_editor *editor, uint32_t at, bool value);
void trefoil_edit_freeze(struct trefoil_editor *editor, uint32_t at);
void trefoil_edit_cut(struct trefoil_editor *editor, uint32_t at);
