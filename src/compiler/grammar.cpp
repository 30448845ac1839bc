/* Checking that words are SPIR-V at all. spirv_to_nir reads past the end of an instruction that is
 * too short, and the linker indexes tables by id.
 *
 * This is far less than validating, which much of the SPIR-V translator's own output would fail.
 */

#include <spirv-tools/libspirv.h>

#include "compiler/clc/clc_helpers.h"
#include "trefoil/compiler.h"

/* SPIR-V's universal limit. */
#define MAX_ID_BOUND 4194303
#define HEADER_WORDS 5

struct grammar_check {
   const clc_logger *logger;
   uint32_t id_bound;
   /* That of the next instruction's first word, or null. */
   trefoil_word_kind *kinds;
};

static spv_result_t
check_header(void *data, spv_endianness_t endianness, uint32_t magic, uint32_t version,
             uint32_t generator, uint32_t id_bound, uint32_t reserved)
{
   auto *check = static_cast<grammar_check *>(data);
   check->id_bound = id_bound;
   if (check->kinds)
      check->kinds += HEADER_WORDS;
   if (id_bound <= MAX_ID_BOUND)
      return SPV_SUCCESS;
   clc_error(check->logger, "the SPIR-V has %u ids, where the limit is %u\n", id_bound,
             MAX_ID_BOUND);
   return SPV_ERROR_INVALID_ID;
}

static trefoil_word_kind
kind_of(spv_operand_type_t type)
{
   switch (type) {
   case SPV_OPERAND_TYPE_RESULT_ID:
      return TREFOIL_WORD_RESULT;
   case SPV_OPERAND_TYPE_ID:
   case SPV_OPERAND_TYPE_TYPE_ID:
   case SPV_OPERAND_TYPE_MEMORY_SEMANTICS_ID:
   case SPV_OPERAND_TYPE_SCOPE_ID:
      return TREFOIL_WORD_ID;
   default:
      return TREFOIL_WORD_LITERAL;
   }
}

static spv_result_t
check_instruction(void *data, const spv_parsed_instruction_t *instruction)
{
   auto *check = static_cast<grammar_check *>(data);
   for (unsigned i = 0; i < instruction->num_operands; i++) {
      const spv_parsed_operand_t &operand = instruction->operands[i];
      const trefoil_word_kind kind = kind_of(operand.type);
      const uint32_t word = instruction->words[operand.offset];
      if (kind != TREFOIL_WORD_LITERAL && word >= check->id_bound) {
         clc_error(check->logger, "the SPIR-V %s id %u, but its bound is %u\n",
                   kind == TREFOIL_WORD_RESULT ? "defines" : "uses", word, check->id_bound);
         return SPV_ERROR_INVALID_ID;
      }
      if (check->kinds)
         check->kinds[operand.offset] = kind;
   }
   if (check->kinds)
      check->kinds += instruction->num_words;
   return SPV_SUCCESS;
}

bool
trefoil_spirv_check_grammar(const clc_binary *spirv, const clc_logger *logger)
{
   return trefoil_spirv_parse(spirv, logger, nullptr);
}

bool
trefoil_spirv_parse(const clc_binary *spirv, const clc_logger *logger, trefoil_word_kind *kinds)
{
   grammar_check check = {logger, 0, kinds};
   spv_diagnostic diagnostic = nullptr;
   spv_context context = spvContextCreate(SPV_ENV_UNIVERSAL_1_6);
   const spv_result_t result =
      spvBinaryParse(context, &check, static_cast<const uint32_t *>(spirv->data), spirv->size / 4,
                     check_header, check_instruction, &diagnostic);
   if (diagnostic)
      clc_error(logger, "the SPIR-V is malformed: %s\n", diagnostic->error);
   spvDiagnosticDestroy(diagnostic);
   spvContextDestroy(context);
   return result == SPV_SUCCESS;
}
