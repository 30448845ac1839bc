/* What the files behind trefoil/instrument.h share. */
#pragma once

#include "passes.h"
#include "trefoil/instrument.h"

static inline unsigned
volume(const uint32_t size[3])
{
   return size[0] * size[1] * size[2];
}

/* The kernel's instructions in order, in an array that the shader owns. */
nir_instr **trefoil_list_instrs(nir_shader *nir, unsigned *count);

/* Removes what an edit has left dead, and numbers the defs and the blocks. */
void trefoil_clean_up_test_case(struct trefoil_test_case *test);

/* The invocation's number within its workgroup. */
nir_def *trefoil_build_lane(nir_builder *b, const struct trefoil_test_case *test);

/* A scalar at `offset` plus `base` in the workspace. */
nir_def *trefoil_load_workspace(nir_builder *b, const struct trefoil_test_case *test,
                                nir_def *offset, unsigned base, unsigned bit_size);
