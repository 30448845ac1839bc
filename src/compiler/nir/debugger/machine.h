/* What the parts behind trefoil/debugger.h share. */
#pragma once

#include "passes.h"
#include "trefoil/debugger.h"
#include "util/hash_table.h"

/* A value, and how far from it a driver's may be. */
struct expectation {
   nir_const_value value;
   bool is_float;
   /* Negative if only these bits will do, or any NaN for a NaN. Infinite if anything will. */
   double slack;
};

#define EXACTLY(v) ((struct expectation){.value = (v), .slack = -1})
#define ANYTHING(v) ((struct expectation){.value = (v), .slack = INFINITY})

/* An ALU instruction with the values of its sources. */
struct operation {
   nir_op op;
   unsigned num_components;
   /* Of the sources and the result whose types have no size. */
   unsigned bit_size;
   unsigned fp_math_ctrl;
   unsigned float_controls;
   nir_const_value sources[NIR_ALU_MAX_INPUTS][NIR_MAX_VEC_COMPONENTS];
};

void trefoil_evaluate(struct operation *operation, struct expectation *results);

bool trefoil_meets(const struct expectation *expectation, nir_const_value actual,
                   unsigned bit_size);

#define MAX_LANES 1024

/* Some of a workgroup's invocations, which the interpreter runs in step. */
struct mask {
   BITSET_DECLARE(lanes, MAX_LANES);
};

#define foreach_lane(lane, mask)                                                                   \
   for (unsigned lane = 0, end = BITSET_LAST_BIT((mask)->lanes); lane < end; lane++)               \
      if (BITSET_TEST((mask)->lanes, lane))

/* A buffer, or the shared or private memory of one workgroup. */
struct region {
   /* With no bytes if it starts undefined. */
   struct trefoil_buffer start;
   /* The parts that have been touched. */
   struct hash_table_u64 *pages;
   /* Whether the order of invocations decides what it holds, or only what its atomics return. */
   bool is_unsettled;
   bool is_contended;
};

/* The regions after the launch's buffers. */
enum { REGION_TABLE, REGION_BLOB, REGION_SHARED, REGION_PRIVATE, NUM_OTHER_REGIONS };

/* One run of the interpreter. It is kept, since edits take values from where it stopped. */
struct machine {
   struct specimen *specimen;
   enum trefoil_verdict verdict;

   unsigned num_lanes;
   uint32_t workgroup[3];
   /* The number in the whole grid of the workgroup's first invocation. */
   unsigned first_invocation;
   /* By the index of a def, and then by lane and component. */
   nir_const_value **values;
   nir_block *came_from[MAX_LANES];

   /* The lanes that ran the latest instruction, and the one that the finding is about. */
   struct mask active;
   unsigned lane;

   struct region *regions;
   /* A count of workgroups and barriers, and what it was when this workgroup started. */
   unsigned epoch;
   unsigned first_epoch;
   /* The store that the latest load read from. */
   nir_instr *writer;
   /* Whether a region has turned out less certain than the run took it for until then. */
   bool must_repeat;

   /* Null in a rehearsal, which has to guess what it cannot work out. */
   const uint32_t *trace;
   unsigned traced[MAX_LANES];
   unsigned most_traced;
   bool has_guessed;
   uint64_t steps;
};

struct specimen {
   struct trefoil_specimen base;
   struct trefoil_target target;
   nir_instr **instrs;
   uint64_t max_steps;

   bool is_sparse;
   /* The dwords of the trace that each invocation has. */
   unsigned trace_capacity;

   struct machine *machine;
};

static inline nir_const_value *
value_of(const struct machine *machine, const nir_def *def, unsigned lane)
{
   return machine->values[def->index] + lane * def->num_components;
}

static inline uint64_t
uint_of(const struct machine *machine, const nir_src *src, unsigned lane)
{
   return nir_const_value_as_uint(*value_of(machine, src->ssa, lane), src->ssa->bit_size);
}

static inline unsigned
volume(const uint32_t size[3])
{
   return size[0] * size[1] * size[2];
}

/* The specimen's instructions in order, in an array that the shader owns. */
nir_instr **trefoil_list_instrs(nir_shader *nir, unsigned *count);

/* Cleans up the shader of a new specimen, and fills in what follows from it. */
void trefoil_specimen_prepare(struct specimen *specimen);

/* Runs every workgroup, until there is a finding. */
void trefoil_interpret(struct machine *machine);

/* Gives a def its value in one lane: the driver's if that is traced and allowed. */
void trefoil_deliver(struct machine *machine, nir_def *def, unsigned lane,
                     const struct expectation *expected);

/* Each of these gives false for an intrinsic that is not of its kind. */
bool trefoil_interpret_memory(struct machine *machine, nir_intrinsic_instr *intr);
bool trefoil_interpret_system_value(struct machine *machine, nir_intrinsic_instr *intr);
bool trefoil_interpret_subgroup(struct machine *machine, nir_intrinsic_instr *intr);

/* Empties the regions, or only those that are one workgroup's. */
void trefoil_reset_memory(struct machine *machine, bool only_workgroup);

/* Makes a finding of the first byte of a buffer that is not what the run left there. */
void trefoil_compare_memory(struct machine *machine, const uint8_t *const *results);

/* Ends the run with a finding about an instruction, which may be null, unless it has one. */
void trefoil_report(struct machine *machine, enum trefoil_verdict verdict, nir_instr *instr,
                    unsigned lane, const char *format, ...) PRINTFLIKE(5, 6);

/* A value as a finding shows it. */
const char *trefoil_show(void *mem_ctx, nir_const_value value, unsigned bit_size, bool is_float);

bool trefoil_is_traced(const struct specimen *specimen, nir_def *def);

/* The invocation's number within its workgroup. */
nir_def *trefoil_build_lane(nir_builder *b, const struct specimen *specimen);

/* A scalar at `offset` plus `base` in the workspace. */
nir_def *trefoil_load_workspace(nir_builder *b, const struct specimen *specimen, nir_def *offset,
                                unsigned base, unsigned bit_size);
