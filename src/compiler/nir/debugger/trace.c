/* The trace: how the driver's copy of a kernel writes it, and how the interpreter reads it.
 *
 * Each invocation has a run of dwords, to which it adds its values in the order that it gets them.
 */

#include "machine.h"

/* After a full run, room for one more value. */
#define SPARE_DWORDS (2 * NIR_MAX_VEC_COMPONENTS)

static bool
is_plain_arithmetic(nir_instr *instr)
{
   if (instr->type != nir_instr_type_alu)
      return instr->type == nir_instr_type_phi;

   const nir_op op = nir_instr_as_alu(instr)->op;
   const nir_op_info *info = &nir_op_infos[op];
   return nir_alu_type_get_base_type(info->output_type) != nir_type_float &&
          nir_alu_type_get_base_type(info->input_types[0]) != nir_type_float &&
          !strstr(info->name, "div") && !strstr(info->name, "mod") && op != nir_op_irem &&
          op != nir_op_find_lsb && !strstr(info->name, "bitfield");
}

/* Such as a texture's coordinates, a wrong one of which would not show in anything later. */
static bool
is_given_away(nir_def *def)
{
   nir_foreach_use(use, def) {
      nir_instr *user = nir_src_use_instr(use);
      if (user->type == nir_instr_type_tex ||
          (user->type == nir_instr_type_intrinsic &&
           !nir_get_io_offset_src(nir_instr_as_intrinsic(user))))
         return true;
   }
   return false;
}

bool
trefoil_is_traced(const struct specimen *specimen, nir_def *def)
{
   nir_instr *instr = nir_def_instr(def);
   if (instr->type == nir_instr_type_load_const || instr->type == nir_instr_type_deref)
      return false;

   const bool is_copy = nir_def_is_alu(def) && nir_op_is_vec_or_mov(nir_def_as_alu(def)->op);
   return !(is_copy || (specimen->is_sparse && is_plain_arithmetic(instr))) || is_given_away(def);
}

static unsigned
dwords_of(const nir_def *def)
{
   return def->num_components * DIV_ROUND_UP(def->bit_size, 32);
}

/* The number of a place in a box. */
static nir_def *
linearize(nir_builder *b, nir_def *id, const uint32_t size[3])
{
   nir_def *sum = NULL;
   for (unsigned axis = 0, stride = 1; axis < 3; stride *= size[axis++]) {
      if (size[axis] > 1) {
         nir_def *term = nir_imul_imm(b, nir_channel(b, id, axis), stride);
         sum = sum ? nir_iadd(b, sum, term) : term;
      }
   }
   return sum ? sum : nir_imm_int(b, 0);
}

nir_def *
trefoil_build_lane(nir_builder *b, const struct specimen *specimen)
{
   return linearize(b, nir_load_local_invocation_id(b), specimen->base.launch.block);
}

static nir_def *
workspace_address(nir_builder *b, const struct specimen *specimen, nir_def *offset, unsigned base)
{
   const uint64_t start = specimen->base.launch.workspace_address + base;
   return nir_iadd_imm(b, nir_u2uN(b, offset, specimen->target.address_bits), start);
}

nir_def *
trefoil_load_workspace(nir_builder *b, const struct specimen *specimen, nir_def *offset,
                       unsigned base, unsigned bit_size)
{
   if (specimen->target.lower & TREFOIL_LOWER_GLOBAL) {
      return nir_load_ssbo(b, 1, bit_size, nir_imm_int(b, specimen->base.launch.num_slots),
                           nir_iadd_imm(b, offset, base));
   }
   return nir_load_global(b, 1, bit_size, workspace_address(b, specimen, offset, base));
}

static void
store_dword(nir_builder *b, const struct specimen *specimen, nir_def *dword, nir_def *offset,
            unsigned base)
{
   if (specimen->target.lower & TREFOIL_LOWER_GLOBAL) {
      nir_store_ssbo(b, dword, nir_imm_int(b, specimen->base.launch.num_slots),
                     nir_iadd_imm(b, offset, base));
   } else {
      nir_store_global(b, dword, workspace_address(b, specimen, offset, base));
   }
}

static void
write_value(nir_builder *b, const struct specimen *specimen, nir_def *def, nir_variable *cursor,
            nir_def *end)
{
   nir_def *offset = nir_load_var(b, cursor);
   unsigned size = 0;
   for (unsigned c = 0; c < def->num_components; c++) {
      nir_def *value = nir_channel(b, def, c);
      nir_def *low = def->bit_size == 64  ? nir_unpack_64_2x32_split_x(b, value)
                     : def->bit_size == 1 ? nir_b2i32(b, value)
                                          : nir_u2u32(b, value);
      store_dword(b, specimen, low, offset, size);
      size += 4;
      if (def->bit_size == 64) {
         store_dword(b, specimen, nir_unpack_64_2x32_split_y(b, value), offset, size);
         size += 4;
      }
   }
   nir_store_var(b, cursor, nir_umin(b, nir_iadd_imm(b, offset, size), end), 1);
}

static void
size_trace(struct specimen *specimen)
{
   struct trefoil_specimen *base = &specimen->base;
   const unsigned invocations = volume(base->launch.block) * volume(base->launch.grid);
   const unsigned room = (base->launch.workspace_size - base->table_size) / 4 / invocations;
   /* From other guesses, the kernel may take another path. */
   const unsigned wanted = specimen->machine->has_guessed
                              ? MAX2(4 * specimen->machine->most_traced, 1 << 14)
                              : specimen->machine->most_traced;
   specimen->trace_capacity = MIN2(wanted, MAX2(room, SPARE_DWORDS) - SPARE_DWORDS);
   base->trace_size = 4 * invocations * (specimen->trace_capacity + SPARE_DWORDS);
}

nir_shader *
trefoil_specimen_instrument(struct trefoil_specimen *base, bool sparse)
{
   struct specimen *specimen = (struct specimen *)base;
   specimen->is_sparse = sparse;
   size_trace(specimen);

   nir_shader *nir = nir_shader_clone(NULL, base->nir);
   nir_function_impl *impl = nir_shader_get_entrypoint(nir);
   unsigned count;
   nir_instr **instrs = trefoil_list_instrs(nir, &count);

   nir_builder builder = nir_builder_at(nir_before_impl(impl));
   nir_builder *b = &builder;
   nir_def *workgroup = linearize(b, nir_load_workgroup_id(b), base->launch.grid);
   nir_def *invocation = nir_iadd(b, nir_imul_imm(b, workgroup, volume(base->launch.block)),
                                  trefoil_build_lane(b, specimen));
   nir_def *start = nir_iadd_imm(
      b, nir_imul_imm(b, invocation, 4 * (specimen->trace_capacity + SPARE_DWORDS)),
      base->table_size);
   nir_def *end = nir_iadd_imm(b, start, 4 * specimen->trace_capacity);
   nir_variable *cursor = nir_local_variable_create(impl, glsl_uint_type(), "cursor");
   nir_store_var(b, cursor, start, 1);

   for (unsigned i = 0; i < count; i++) {
      nir_def *own = nir_instr_def(specimen->instrs[i]);
      /* The values of a block's phis are written one after another, behind the last of them. */
      const bool follows_phi = i && instrs[i]->type == nir_instr_type_phi &&
                               nir_instr_prev(instrs[i]) == instrs[i - 1];
      if (!follows_phi)
         b->cursor = nir_after_instr_and_phis(instrs[i]);
      if (own && trefoil_is_traced(specimen, own))
         write_value(b, specimen, nir_instr_def(instrs[i]), cursor, end);
   }
   for (unsigned i = 0; i < count; i++) {
      if (instrs[i]->type == nir_instr_type_intrinsic &&
          nir_instr_as_intrinsic(instrs[i])->intrinsic == nir_intrinsic_use)
         nir_instr_remove(instrs[i]);
   }

   nir_progress(true, impl, nir_metadata_none);
   nir_lower_vars_to_ssa(nir);
   nir_opt_copy_prop(nir);
   nir_opt_dce(nir);
   nir_remove_dead_variables(nir, nir_var_function_temp, NULL);
   nir_lower_int64(nir);
   /* Arrays that are still variables were only given places for the interpreter. */
   if (specimen->target.lower & TREFOIL_LOWER_SCRATCH)
      nir->scratch_size = 0;
   nir_validate_shader(nir, "after trefoil_specimen_instrument");
   trefoil_nir_finalize(nir, &specimen->target);
   return nir;
}

static nir_const_value
read_value(const uint32_t **dwords, unsigned bit_size)
{
   uint64_t bits = *(*dwords)++;
   if (bit_size == 64)
      bits |= (uint64_t)*(*dwords)++ << 32;
   return nir_const_value_for_raw_uint(bits, bit_size);
}

void
trefoil_deliver(struct machine *machine, nir_def *def, unsigned lane,
                const struct expectation *expected)
{
   const struct specimen *specimen = machine->specimen;
   nir_const_value *values = value_of(machine, def, lane);
   for (unsigned c = 0; c < def->num_components; c++) {
      values[c] = expected[c].value;
      machine->has_guessed |= !machine->trace && expected[c].slack > 0;
   }
   if (machine->verdict != TREFOIL_VERDICT_RIGHT || !trefoil_is_traced(specimen, def))
      return;

   const unsigned first = machine->traced[lane];
   machine->traced[lane] += dwords_of(def);
   machine->most_traced = MAX2(machine->most_traced, machine->traced[lane]);
   if (!machine->trace)
      return;
   if (machine->traced[lane] > specimen->trace_capacity) {
      trefoil_report(machine, TREFOIL_VERDICT_NONE, NULL, lane, "it has too many values to trace");
      return;
   }

   const size_t invocation = machine->first_invocation + lane;
   const uint32_t *dwords =
      machine->trace + invocation * (specimen->trace_capacity + SPARE_DWORDS) + first;
   for (unsigned c = 0; c < def->num_components; c++) {
      const nir_const_value actual = read_value(&dwords, def->bit_size);
      if (trefoil_meets(&expected[c], actual, def->bit_size)) {
         values[c] = actual;
         continue;
      }
      trefoil_report(machine, TREFOIL_VERDICT_WRONG, nir_def_instr(def), lane,
                     "%s should be %s, and is %s",
                     def->num_components > 1 ? ralloc_asprintf(machine, "component %u", c)
                                             : "its result",
                     trefoil_show(machine, values[c], def->bit_size, expected[c].is_float),
                     trefoil_show(machine, actual, def->bit_size, expected[c].is_float));
   }
}
