/* Lets the ladder's OpenCL C name a NIR opcode, as a call to a function that stands for it.
 *
 * Every value is an unsigned integer of its size, and a boolean is 0 or 1 in 32 bits.
 */

#include "machine.h"

static bool
lower_call(nir_builder *b, nir_instr *instr, void *data)
{
   if (instr->type != nir_instr_type_call)
      return false;

   nir_call_instr *call = nir_instr_as_call(instr);
   const char *mark = call->callee->name ? strstr(call->callee->name, TREFOIL_NAME_OPCODE) : NULL;
   const char *name = mark ? mark + strlen(TREFOIL_NAME_OPCODE) : NULL;
   const char *end = name ? strstr(name, "__") : NULL;
   struct trefoil_opcode opcode;
   if (!end || !trefoil_describe_opcode(ralloc_strndup(b->shader, name, end - name), &opcode) ||
       call->num_params != 1 + opcode.num_inputs)
      return false;

   b->cursor = nir_instr_remove(instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *sources[NIR_ALU_MAX_INPUTS];
   for (unsigned i = 0; i < opcode.num_inputs; i++) {
      nir_def *value = call->params[1 + i].ssa;
      sources[i] =
         opcode.inputs[i].value_class == TREFOIL_VALUE_BOOLEAN ? nir_i2b(b, value) : value;
   }
   nir_def *result = nir_build_alu_src_arr(b, opcode.op, sources);
   nir_store_deref(b, nir_src_as_deref(call->params[0]),
                   result->bit_size == 1 ? nir_b2i32(b, result) : result, ~0);
   return true;
}

bool
trefoil_lower_opcode_calls(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, lower_call, nir_metadata_control_flow, NULL);
}
