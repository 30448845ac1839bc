/* printf, as stores of a record to the buffer that src/core/exec/printf/buffer.rs describes.
 *
 * nir_lower_printf (Mesa 26.1) reserves too little for arguments of two bytes, takes only strings
 * that are known at compile time, and does not count the records that it drops.
 */

#include "passes.h"
#include "util/u_printf.h"

/* The offsets of the dwords of the buffer's header. */
enum { HEADER_NEXT = 0, HEADER_CAPACITY = 4, HEADER_LOST = 8 };

/* An argument as it goes into a record. */
struct argument {
   /* For a string that is copied, this is its length. */
   nir_def *value;
   nir_deref_instr *copied_string;
};

static nir_deref_instr *
as_pointer(nir_def *value)
{
   return trefoil_as_deref(nir_def_instr(nir_scalar_resolved(value, 0).def));
}

static bool
is_char(const glsl_type *type)
{
   return type == glsl_uint8_t_type() || type == glsl_int8_t_type();
}

/* With opaque pointers, the translator may infer that a pointer is to the whole array. */
static bool
points_to_chars(const nir_deref_instr *pointer)
{
   return is_char(glsl_without_array(pointer->type));
}

/* The constant array of chars that a pointer is known to point into, or null. */
static const nir_variable *
find_literal(nir_deref_instr *pointer, uint64_t *offset)
{
   *offset = 0;
   for (; pointer && pointer->deref_type != nir_deref_type_var;
        pointer = as_pointer(pointer->parent.ssa)) {
      if (pointer->deref_type == nir_deref_type_cast)
         continue;
      if (pointer->deref_type == nir_deref_type_struct || !nir_src_is_const(pointer->arr.index))
         return NULL;
      *offset += nir_src_as_int(pointer->arr.index) * glsl_get_cl_size(pointer->type);
   }

   const nir_variable *var = pointer ? pointer->var : NULL;
   const bool is_literal = var && var->data.mode == nir_var_mem_constant &&
                           var->constant_initializer && glsl_type_is_array(var->type) &&
                           is_char(glsl_get_array_element(var->type));
   return is_literal ? var : NULL;
}

static void
append_char(nir_shader *nir, u_printf_info *info, char c)
{
   info->strings = reralloc(nir, info->strings, char, util_next_power_of_two(info->string_size + 1));
   info->strings[info->string_size++] = c;
}

/* Adds a string to the format's own, if it is known at compile time. */
static bool
append_literal(nir_shader *nir, u_printf_info *info, nir_deref_instr *pointer)
{
   uint64_t i;
   const nir_variable *var = find_literal(pointer, &i);
   if (!var)
      return false;

   const nir_constant *chars = var->constant_initializer;
   for (; i < chars->num_elements && chars->elements[i]->values[0].u8; i++)
      append_char(nir, info, chars->elements[i]->values[0].u8);
   append_char(nir, info, '\0');
   return true;
}

/* A string needs no NUL if the precision of its conversion, which ends at `end`, cuts it short. */
static uint32_t
longest_string(const char *format, size_t end)
{
   while (format[end] != '.' && format[end] != '%')
      end--;
   return format[end] == '.' ? MIN2(strtoul(&format[end + 1], NULL, 10), INT32_MAX) : INT32_MAX;
}

static nir_deref_instr *
element(nir_builder *b, nir_deref_instr *bytes, nir_def *index)
{
   return nir_build_deref_ptr_as_array(b, bytes, nir_u2uN(b, index, bytes->def.bit_size));
}

/* Starts a loop that counts from 0 to below `end`, and gives the count. */
static nir_deref_instr *
push_counted_loop(nir_builder *b, nir_def *end)
{
   nir_deref_instr *count =
      nir_build_deref_var(b, nir_local_variable_create(b->impl, glsl_uint_type(), "count"));
   nir_store_deref(b, count, nir_imm_int(b, 0), 0x1);
   nir_push_loop(b);
   nir_break_if(b, nir_uge(b, nir_load_deref(b, count), end));
   return count;
}

static void
pop_counted_loop(nir_builder *b, nir_deref_instr *count)
{
   nir_store_deref(b, count, nir_iadd_imm(b, nir_load_deref(b, count), 1), 0x1);
   nir_pop_loop(b, NULL);
}

/* A null pointer is taken for an empty string. */
static struct argument
measure_string(nir_builder *b, nir_deref_instr *pointer, uint32_t longest)
{
   nir_deref_instr *chars =
      nir_build_deref_cast(b, &pointer->def, pointer->modes, glsl_uint8_t_type(), 1);
   nir_def *is_null = nir_ieq_imm(b, &pointer->def, 0);
   nir_deref_instr *length =
      push_counted_loop(b, nir_bcsel(b, is_null, nir_imm_int(b, 0), nir_imm_int(b, longest)));
   nir_def *next = nir_load_deref(b, element(b, chars, nir_load_deref(b, length)));
   nir_break_if(b, nir_ieq_imm(b, next, 0));
   pop_counted_loop(b, length);
   return (struct argument){.value = nir_load_deref(b, length), .copied_string = chars};
}

static const glsl_type *
type_of(const nir_def *value)
{
   return glsl_vector_type(glsl_get_base_type(glsl_uintN_t_type(value->bit_size)),
                           value->num_components);
}

/* Describes a call's arguments in `info`, and gives what is to be stored of each. */
static struct argument *
gather_arguments(nir_builder *b, nir_call_instr *call, u_printf_info *info)
{
   nir_shader *nir = b->shader;
   struct argument *arguments = ralloc_array(NULL, struct argument, call->num_params);
   info->arg_sizes = rzalloc_array(nir, unsigned, call->num_params);

   /* The first parameter is where the result goes. */
   nir_deref_instr *format = as_pointer(call->params[1].ssa);
   const bool is_format_known = append_literal(nir, info, format);
   if (!is_format_known) {
      append_char(nir, info, '\0');
      if (format)
         arguments[info->num_args++] = measure_string(b, format, INT32_MAX);
   }

   size_t end = 0;
   for (unsigned i = 2; i < call->num_params; i++) {
      nir_def *value = call->params[i].ssa;
      nir_deref_instr *pointer = as_pointer(value);
      if (is_format_known)
         end = util_printf_next_spec_pos(info->strings, end);
      if (end == (size_t)-1)
         break;

      const bool is_string = is_format_known ? info->strings[end] == 's'
                                             : pointer && points_to_chars(pointer) &&
                                                  nir_deref_mode_is(pointer, nir_var_mem_constant);
      const unsigned offset = info->string_size;
      if (pointer ? trefoil_is_opaque(pointer->type) : is_string) {
         /* An image cannot be printed, and nor can a number as a string. */
         value = nir_imm_int(b, -1);
      } else if (is_string && append_literal(nir, info, pointer)) {
         value = nir_imm_int(b, offset);
      } else if (is_string) {
         const uint32_t longest = is_format_known ? longest_string(info->strings, end) : INT32_MAX;
         arguments[info->num_args++] = measure_string(b, pointer, longest);
         continue;
      } else if (value->bit_size == 1) {
         value = nir_b2i32(b, value);
      }
      info->arg_sizes[info->num_args] = glsl_get_cl_size(type_of(value));
      arguments[info->num_args++] = (struct argument){.value = value};
   }
   return arguments;
}

/* Where the next argument goes, if this one is at `offset`. */
static nir_def *
skip_argument(nir_builder *b, nir_def *offset, const struct argument *argument)
{
   if (argument->copied_string)
      return nir_iadd(b, offset, nir_iand_imm(b, nir_iadd_imm(b, argument->value, 4 + 3), ~3));
   return nir_iadd_imm(b, offset, align(glsl_get_cl_size(type_of(argument->value)), 4));
}

static nir_deref_instr *
field(nir_builder *b, nir_deref_instr *buffer, nir_def *offset, const glsl_type *type)
{
   return nir_build_deref_cast_with_alignment(b, &element(b, buffer, offset)->def,
                                              nir_var_mem_global, type, 0, 4, 0);
}

static nir_deref_instr *
header_field(nir_builder *b, nir_deref_instr *buffer, unsigned offset)
{
   return field(b, buffer, nir_imm_int(b, offset), glsl_uint_type());
}

static void
store_field(nir_builder *b, nir_deref_instr *buffer, nir_def *offset, nir_def *value)
{
   nir_store_deref(b, field(b, buffer, offset, type_of(value)), value, ~0);
}

static void
store_argument(nir_builder *b, nir_deref_instr *buffer, nir_def *offset,
               const struct argument *argument)
{
   store_field(b, buffer, offset, argument->value);
   if (!argument->copied_string)
      return;

   nir_deref_instr *count = push_counted_loop(b, argument->value);
   nir_def *index = nir_load_deref(b, count);
   nir_store_deref(b, element(b, buffer, nir_iadd(b, nir_iadd_imm(b, offset, 4), index)),
                   nir_load_deref(b, element(b, argument->copied_string, index)), 0x1);
   pop_counted_loop(b, count);
}

static nir_def *
atomic_add(nir_builder *b, nir_deref_instr *counter, nir_def *amount)
{
   return nir_deref_atomic(b, 32, &counter->def, amount, .atomic_op = nir_atomic_op_iadd);
}

/* Gives whether the record fits. */
static nir_def *
store_record(nir_builder *b, unsigned format, const struct argument *arguments, unsigned count)
{
   nir_def *size = nir_imm_int(b, 4);
   for (unsigned i = 0; i < count; i++)
      size = skip_argument(b, size, &arguments[i]);

   nir_def *address = nir_load_printf_buffer_address(b, nir_get_ptr_bitsize(b->shader));
   nir_deref_instr *buffer =
      nir_build_deref_cast(b, address, nir_var_mem_global, glsl_uint8_t_type(), 1);
   nir_def *capacity = nir_load_deref(b, header_field(b, buffer, HEADER_CAPACITY));
   nir_def *start = nir_umin(b, atomic_add(b, header_field(b, buffer, HEADER_NEXT), size), capacity);
   nir_def *fits = nir_uge(b, nir_isub(b, capacity, start), size);
   store_field(b, buffer, start, nir_bcsel(b, fits, nir_imm_int(b, format), nir_imm_int(b, 0)));

   nir_push_if(b, fits);
   nir_def *offset = nir_iadd_imm(b, start, 4);
   for (unsigned i = 0; i < count; i++) {
      store_argument(b, buffer, offset, &arguments[i]);
      offset = skip_argument(b, offset, &arguments[i]);
   }
   nir_push_else(b, NULL);
   atomic_add(b, header_field(b, buffer, HEADER_LOST), nir_imm_int(b, 1));
   /* Otherwise the offset could wrap round to records that are already there. */
   nir_store_deref(b, header_field(b, buffer, HEADER_NEXT), capacity, 0x1);
   nir_pop_if(b, NULL);
   return fits;
}

static bool
is_printf(const nir_function *function)
{
   return !function->impl && function->name && !strcmp(function->name, TREFOIL_NAME_PRINTF);
}

static bool
lower_call(nir_builder *b, nir_instr *instr, void *data)
{
   nir_call_instr *call = instr->type == nir_instr_type_call ? nir_instr_as_call(instr) : NULL;
   if (!call || !is_printf(call->callee) || call->num_params < 2)
      return false;

   b->cursor = nir_instr_remove(instr);
   nir_shader *nir = b->shader;
   const unsigned number = ++nir->printf_info_count;
   nir->printf_info = reralloc(nir, nir->printf_info, u_printf_info, util_next_power_of_two(number));
   u_printf_info *info = &nir->printf_info[number - 1];
   *info = (u_printf_info){0};

   struct argument *arguments = gather_arguments(b, call, info);
   nir_def *fits = store_record(b, number, arguments, info->num_args);
   ralloc_free(arguments);

   nir_store_deref(b, nir_src_as_deref(call->params[0]), nir_iadd_imm(b, nir_b2i32(b, fits), -1),
                   0x1);
   return true;
}

bool
trefoil_lower_printf(nir_shader *nir)
{
   return nir_shader_instructions_pass(nir, lower_call, nir_metadata_none, NULL);
}
