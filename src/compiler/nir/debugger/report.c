/* A finding, as text. */

#include <inttypes.h>

#include "machine.h"

const char *
trefoil_show(void *mem_ctx, nir_const_value value, unsigned bit_size, bool is_float)
{
   if (bit_size == 1)
      return value.b ? "true" : "false";

   char *text = ralloc_asprintf(mem_ctx, "0x%0*" PRIx64, bit_size / 4,
                                nir_const_value_as_uint(value, bit_size));
   if (is_float)
      ralloc_asprintf_append(&text, " (%.*g)", bit_size == 64 ? 17 : 9,
                             nir_const_value_as_float(value, bit_size));
   return text;
}

static const char *
show_instr(struct machine *machine, nir_instr *instr)
{
   const char *text = nir_instr_as_str(instr, machine);
   return text + strspn(text, " ");
}

static const char *
name_of(nir_instr *instr)
{
   switch (instr->type) {
   case nir_instr_type_alu:
      return nir_op_infos[nir_instr_as_alu(instr)->op].name;
   case nir_instr_type_intrinsic:
      return nir_intrinsic_infos[nir_instr_as_intrinsic(instr)->intrinsic].name;
   default:
      return "phi";
   }
}

const char *
trefoil_specimen_print(struct trefoil_specimen *specimen)
{
   /* What comes before the function is long, and says little. */
   return strstr(nir_shader_as_str(specimen->nir, specimen), "\nimpl ") + 1;
}

struct listing {
   struct machine *machine;
   nir_instr *instr;
   char *text;
};

static bool
is_float_source(nir_instr *instr, nir_src *src)
{
   if (instr->type != nir_instr_type_alu)
      return false;

   const nir_alu_instr *alu = nir_instr_as_alu(instr);
   const unsigned index = container_of(src, nir_alu_src, src) - alu->src;
   return nir_alu_type_get_base_type(nir_op_infos[alu->op].input_types[index]) == nir_type_float;
}

static bool
list_source(nir_src *src, void *data)
{
   struct listing *listing = data;
   struct machine *machine = listing->machine;
   const nir_def *def = src->ssa;
   ralloc_asprintf_append(&listing->text, "  %%%u is", def->index);
   for (unsigned c = 0; c < def->num_components; c++) {
      ralloc_asprintf_append(&listing->text, "%s %s", c ? "," : "",
                             trefoil_show(machine, value_of(machine, def, machine->lane)[c],
                                          def->bit_size, is_float_source(listing->instr, src)));
   }
   ralloc_strcat(&listing->text, "\n");
   return true;
}

void
trefoil_report(struct machine *machine, enum trefoil_verdict verdict, nir_instr *instr,
               unsigned lane, const char *format, ...)
{
   if (machine->verdict != TREFOIL_VERDICT_RIGHT)
      return;
   machine->verdict = verdict;
   machine->lane = lane;

   struct listing listing = {machine, instr, ralloc_strdup(machine, "")};
   if (instr) {
      const uint32_t *workgroup = machine->workgroup;
      ralloc_asprintf_append(&listing.text, "%s\n  in invocation %u of workgroup (%u, %u, %u)\n",
                             show_instr(machine, instr), lane, workgroup[0], workgroup[1],
                             workgroup[2]);
      if (instr->type != nir_instr_type_phi)
         nir_foreach_src(instr, list_source, &listing);
      ralloc_strcat(&listing.text, "  ");
   }

   va_list args;
   va_start(args, format);
   ralloc_vasprintf_append(&listing.text, format, args);
   va_end(args);
   if (machine->writer && verdict == TREFOIL_VERDICT_WRONG) {
      ralloc_asprintf_append(&listing.text, "\n  it reads what this stored: %s",
                             show_instr(machine, machine->writer));
   }

   struct trefoil_specimen *specimen = &machine->specimen->base;
   specimen->finding = listing.text;
   specimen->suspect_name = instr ? name_of(instr) : NULL;
   for (unsigned i = 0; i < specimen->num_instrs; i++) {
      if (machine->specimen->instrs[i] == instr)
         specimen->suspect = i;
   }
}
