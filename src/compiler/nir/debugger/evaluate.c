/* What a driver may give for an ALU instruction: NIR's own value, with the room that OpenCL leaves.
 */

#include <float.h>

#include "machine.h"
#include "nir_constant_expressions.h"

struct format {
   double epsilon;
   double least_normal;
   double greatest;
};

static struct format
format_of(unsigned bit_size)
{
   switch (bit_size) {
   case 16:
      return (struct format){0x1p-10, 0x1p-14, 65504};
   case 32:
      return (struct format){FLT_EPSILON, FLT_MIN, FLT_MAX};
   default:
      return (struct format){DBL_EPSILON, DBL_MIN, DBL_MAX};
   }
}

static bool
is_float(nir_alu_type type)
{
   return nir_alu_type_get_base_type(type) == nir_type_float;
}

static unsigned
size_of(nir_alu_type type, unsigned unsized)
{
   return nir_alu_type_get_type_size(type) ? nir_alu_type_get_type_size(type) : unsized;
}

/* Whether a driver need not take or give this float. */
static bool
is_optional(const struct operation *operation, double value, unsigned bit_size)
{
   if (isnan(value))
      return !(operation->fp_math_ctrl & nir_fp_preserve_nan);
   if (isinf(value))
      return !(operation->fp_math_ctrl & nir_fp_preserve_inf);
   /* A result that is rounded up to the least normal may have been flushed before that. */
   return value != 0 && fabs(value) <= format_of(bit_size).least_normal &&
          !nir_is_denorm_preserve(operation->float_controls, bit_size);
}

/* What NIR defines, and neither OpenCL nor every driver does. */
static bool
is_unspecified(const struct operation *operation, unsigned component)
{
   const unsigned bits = operation->bit_size;
   switch (operation->op) {
   case nir_op_idiv:
   case nir_op_imod:
   case nir_op_irem:
      if (nir_const_value_as_int(operation->sources[0][component], bits) == u_intN_min(bits) &&
          nir_const_value_as_int(operation->sources[1][component], bits) == -1)
         return true;
      FALLTHROUGH;
   case nir_op_udiv:
   case nir_op_umod:
      return nir_const_value_as_uint(operation->sources[1][component], bits) == 0;
   case nir_op_find_lsb:
      return nir_const_value_as_uint(operation->sources[0][component], bits) == 0;
   case nir_op_bitfield_insert:
      return (uint64_t)operation->sources[2][component].u32 + operation->sources[3][component].u32 >
             bits;
   default:
      return false;
   }
}

/* For an operation whose result is a float. `x` has its sources that are floats. */
static double
slack_of(const struct operation *operation, const double *x, double result, unsigned bit_size)
{
   const struct format format = format_of(bit_size);
   const double ulp = MAX2(fabs(result), format.least_normal) * format.epsilon;
   const double of_terms = ulp + (fabs(x[0]) + fabs(x[1])) * format.epsilon;
   const double of_product = ulp + fabs(x[0] * x[1]) * format.epsilon;
   const double exact = operation->fp_math_ctrl & nir_fp_preserve_signed_zero ? -1 : 0;

   switch (operation->op) {
   case nir_op_fadd:
   case nir_op_fsub:
      return operation->fp_math_ctrl & nir_fp_no_contract ? exact : of_terms;
   case nir_op_fmin:
   case nir_op_fmax:
   case nir_op_fsat:
      return 0;
   case nir_op_fdiv:
   case nir_op_frcp:
      /* The reciprocal may be denormal. */
      if (fabs(x[operation->op == nir_op_fdiv]) > 1 / format.least_normal)
         return INFINITY;
      FALLTHROUGH;
   case nir_op_fsqrt:
   case nir_op_frsq:
      return isfinite(result) ? 4 * ulp : exact;
   case nir_op_fsin:
   case nir_op_fcos:
   case nir_op_fexp2:
   case nir_op_flog2:
      /* These are OpenCL's native functions, which promise nothing. Vulkan asks about this much. */
      return fabs(x[0]) < 4 && x[0] != 0 && isfinite(result) ? 0x1p-8 * MAX2(fabs(result), 1)
                                                             : INFINITY;
   case nir_op_ffract:
   case nir_op_flrp:
   case nir_op_fmod:
   case nir_op_fpow:
      return INFINITY;
   default:
      if (trefoil_may_round_twice(operation->op))
         return of_product;
      return operation->op == nir_op_ffma && bit_size == 16 && isfinite(result) ? ulp : exact;
   }
}

static struct expectation
expect(const struct operation *operation, unsigned component, nir_const_value value)
{
   const nir_op_info *info = &nir_op_infos[operation->op];
   if (is_unspecified(operation, component))
      return ANYTHING(value);

   double x[NIR_ALU_MAX_INPUTS] = {0};
   for (unsigned i = 0; i < info->num_inputs; i++) {
      if (!is_float(info->input_types[i]))
         continue;
      const unsigned bits = size_of(info->input_types[i], operation->bit_size);
      x[i] = nir_const_value_as_float(operation->sources[i][component], bits);
      if (info->input_sizes[i] > 1 || is_optional(operation, x[i], bits))
         return ANYTHING(value);
   }
   if (!is_float(info->output_type))
      return EXACTLY(value);

   const unsigned bits = size_of(info->output_type, operation->bit_size);
   /* NIR's evaluator (Mesa 26.1) makes a NaN of a double that is too large even for a float. */
   if ((operation->op == nir_op_f2f16 || operation->op == nir_op_f2f16_rtne) &&
       operation->bit_size == 64 && fabs(x[0]) > 0x1p16)
      value = nir_const_value_for_float(x[0] * INFINITY, bits);
   const double result = nir_const_value_as_float(value, bits);
   const double slack = slack_of(operation, x, result, bits);
   if (is_optional(operation, result, bits) ||
       (slack > 0 && fabs(result) + slack > format_of(bits).greatest))
      return ANYTHING(value);
   return (struct expectation){.value = value, .is_float = true, .slack = slack};
}

void
trefoil_evaluate(struct operation *operation, struct expectation *results)
{
   nir_const_value *sources[NIR_ALU_MAX_INPUTS];
   for (unsigned i = 0; i < nir_op_infos[operation->op].num_inputs; i++)
      sources[i] = operation->sources[i];

   nir_const_value values[NIR_MAX_VEC_COMPONENTS] = {0};
   uint16_t poison = 0;
   nir_eval_const_opcode(operation->op, values, &poison, operation->num_components,
                         operation->bit_size, sources, operation->float_controls);
   for (unsigned i = 0; i < operation->num_components; i++)
      results[i] = poison & BITFIELD_BIT(i) ? ANYTHING(values[i]) : expect(operation, i, values[i]);
}

bool
trefoil_meets(const struct expectation *expectation, nir_const_value actual, unsigned bit_size)
{
   if (expectation->slack == INFINITY || nir_const_value_as_uint(actual, bit_size) ==
                                            nir_const_value_as_uint(expectation->value, bit_size))
      return true;
   if (!expectation->is_float)
      return false;

   const double right = nir_const_value_as_float(expectation->value, bit_size);
   const double given = nir_const_value_as_float(actual, bit_size);
   return isnan(right) ? isnan(given) : fabs(given - right) <= expectation->slack;
}

static struct trefoil_value_type
describe_type(nir_alu_type type)
{
   const bool is_boolean = nir_alu_type_get_base_type(type) == nir_type_bool;
   return (struct trefoil_value_type){
      .value_class = is_boolean       ? TREFOIL_VALUE_BOOLEAN
                     : is_float(type) ? TREFOIL_VALUE_FLOAT
                                      : TREFOIL_VALUE_INTEGER,
      .bit_size = is_boolean ? 1 : nir_alu_type_get_type_size(type),
   };
}

bool
trefoil_describe_opcode(const char *name, struct trefoil_opcode *out)
{
   for (nir_op op = 0; op < nir_num_opcodes; op++) {
      const nir_op_info *info = &nir_op_infos[op];
      if (strcmp(info->name, name) || info->output_size ||
          info->num_inputs > ARRAY_SIZE(out->inputs))
         continue;

      *out = (struct trefoil_opcode){
         .op = op,
         .num_inputs = info->num_inputs,
         .output = describe_type(info->output_type),
      };
      for (unsigned i = 0; i < info->num_inputs; i++)
         out->inputs[i] = describe_type(info->input_types[i]);
      return true;
   }
   return false;
}

bool
trefoil_opcode_allows(uint32_t op, uint32_t bit_size, const uint64_t inputs[4], uint64_t actual,
                      uint64_t *expected)
{
   const nir_op_info *info = &nir_op_infos[op];
   struct operation operation = {
      .op = op,
      .num_components = 1,
      .bit_size = bit_size,
      .fp_math_ctrl = nir_fp_no_fast_math,
      .float_controls =
         FLOAT_CONTROLS_DENORM_PRESERVE_FP64 | FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP16 |
         FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP32 | FLOAT_CONTROLS_ROUNDING_MODE_RTE_FP64,
   };
   for (unsigned i = 0; i < info->num_inputs; i++) {
      const unsigned bits = size_of(info->input_types[i], bit_size);
      operation.sources[i][0] = nir_const_value_for_raw_uint(inputs[i], bits);
   }

   struct expectation result;
   trefoil_evaluate(&operation, &result);
   const unsigned bits = size_of(info->output_type, bit_size);
   *expected = nir_const_value_as_uint(result.value, bits);
   return actual <= u_uintN_max(bits) &&
          trefoil_meets(&result, nir_const_value_for_raw_uint(actual, bits), bits);
}
