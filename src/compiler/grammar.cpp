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

struct grammar_check {
   const clc_logger *logger;
   uint32_t id_bound;
};

static spv_result_t
check_header(void *data, spv_endianness_t endianness, uint32_t magic, uint32_t version,
             uint32_t generator, uint32_t id_bound, uint32_t reserved)
{
   auto *check = static_cast<grammar_check *>(data);
   check->id_bound = id_bound;
   if (id_bound <= MAX_ID_BOUND)
      return SPV_SUCCESS;
   clc_error(check->logger, "the SPIR-V has %u ids, where the limit is %u\n", id_bound,
             MAX_ID_BOUND);
   return SPV_ERROR_INVALID_ID;
}

static spv_result_t
check_instruction(void *data, const spv_parsed_instruction_t *instruction)
{
   const auto *check = static_cast<grammar_check *>(data);
   if (instruction->result_id < check->id_bound)
      return SPV_SUCCESS;
   clc_error(check->logger, "the SPIR-V defines id %u, but its bound is %u\n",
             instruction->result_id, check->id_bound);
   return SPV_ERROR_INVALID_ID;
}

bool
trefoil_spirv_check_grammar(const clc_binary *spirv, const clc_logger *logger)
{
   grammar_check check = {logger, 0};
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
