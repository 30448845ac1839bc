/* Lets the ladder's OpenCL C name a NIR opcode, as a call to a function that stands for it.
 *
 * Every value is an unsigned integer of its size, and a boolean is 0 or 1 in 32 bits.
 */

#include "test_case.h"

/* Gives nir_num_opcodes unless the function stands for one. */
static nir_op
opcode_of(const nir_function *function)
{
   const char *mark = function->name ? strstr(function->name, TREFOIL_NAME_OPCODE) : NULL;
   const char *name = mark ? mark + strlen(TREFOIL_NAME_OPCODE) : NULL;
   for (nir_op op = 0; name && op < nir_num_opcodes; op++) {
      const size_t length = strlen(nir_op_infos[op].name);
      if (!strncmp(name, nir_op_infos[op].name, length) && !strncmp(name + length, "__", 2))
         return op;
   }
   return nir_num_opcodes;
}

static bool
lower_call(nir_builder *b, nir_instr *instr, void *data)
{
   if (instr->type != nir_instr_type_call)
      return false;

   nir_call_instr *call = nir_instr_as_call(instr);
   const nir_op op = opcode_of(call->callee);
   if (op == nir_num_opcodes || call->num_params != 1 + nir_op_infos[op].num_inputs)
      return false;

   b->cursor = nir_instr_remove(instr);
   b->fp_math_ctrl = nir_fp_no_fast_math;
   nir_def *sources[NIR_ALU_MAX_INPUTS];
   for (unsigned i = 0; i < nir_op_infos[op].num_inputs; i++) {
      nir_def *value = call->params[1 + i].ssa;
      const nir_alu_type type = nir_alu_type_get_base_type(nir_op_infos[op].input_types[i]);
      sources[i] = type == nir_type_bool ? nir_i2b(b, value) : value;
   }
   nir_def *result = nir_build_alu_src_arr(b, op, sources);
   nir_store_deref(b, nir_src_as_deref(call->params[0]),
                   result->bit_size == 1 ? nir_b2i32(b, result) : result, ~0);
   return true;
}

bool
trefoil_lower_opcode_calls(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, lower_call, nir_metadata_control_flow, NULL);
}
