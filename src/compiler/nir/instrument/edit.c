/* Making a smaller test case of one that the interpreter has stopped in. */

#include "nir_control_flow.h"
#include "pipe/p_screen.h"
#include "test_case.h"

/* The bytes of the table that one lane's component takes. */
#define STRIDE 8

struct trefoil_editor {
   const struct trefoil_stop *stop;
   struct trefoil_test_case *new;
   nir_builder b;
   /* The instructions of the old kernel, and their copies in the new one. */
   nir_instr **old_instrs;
   nir_instr **instrs;
   /* By the index of one of the old kernel's defs, what an isolated instruction has for it. */
   nir_def **rebuilt;
};

/* A lane that was not active has no value that means anything, so it gets the wrong lane's. */
static uint64_t
last_value(const struct trefoil_stop *stop, const nir_def *def, unsigned component, unsigned lane)
{
   const uint64_t *row = stop->values[def->index] + component * stop->num_lanes;
   return row[stop->is_active[lane] ? lane : stop->lane];
}

/* Adds each lane's value to the table, and loads it. */
static nir_def *
tabulate(struct trefoil_editor *editor, const uint64_t *values, unsigned lanes, unsigned bit_size)
{
   nir_builder *b = &editor->b;
   struct trefoil_test_case *new = editor->new;
   const bool needs_dwords = bit_size == 1 || editor->new->target.lower;
   const unsigned base = new->table_size;
   new->table_size += lanes * STRIDE;
   new->table = rerzalloc(new, new->table, uint8_t, base, new->table_size);
   for (unsigned lane = 0; lane < lanes; lane++) {
      const nir_const_value value = nir_const_value_for_raw_uint(values[lane], bit_size);
      const uint32_t dwords[2] = {values[lane], values[lane] >> 32};
      memcpy(new->table + base + lane * STRIDE, needs_dwords ? (void *)dwords : &value, STRIDE);
   }

   nir_def *offset = lanes > 1 ? nir_imul_imm(b, trefoil_build_lane(b, editor->new), STRIDE)
                               : nir_imm_int(b, 0);
   nir_def *low =
      trefoil_load_workspace(b, editor->new, offset, base, needs_dwords ? 32 : bit_size);
   if (needs_dwords && bit_size == 64) {
      return nir_pack_64_2x32_split(b, low,
                                    trefoil_load_workspace(b, editor->new, offset, base + 4, 32));
   }
   return bit_size == 1 ? nir_i2b(b, low) : nir_u2uN(b, low, bit_size);
}

/* A value that was the same in every lane stays one that the driver can see to be so. */
static nir_def *
cut(struct trefoil_editor *editor, const nir_def *def)
{
   const struct trefoil_stop *stop = editor->stop;
   const unsigned lanes = def->divergent ? stop->num_lanes : 1;
   uint64_t *values = ralloc_array(editor, uint64_t, lanes);
   nir_def *components[NIR_MAX_VEC_COMPONENTS];
   for (unsigned c = 0; c < def->num_components; c++) {
      for (unsigned lane = 0; lane < lanes; lane++)
         values[lane] = last_value(stop, def, c, def->divergent ? lane : stop->lane);
      components[c] = tabulate(editor, values, lanes, def->bit_size);
   }
   return nir_vec(&editor->b, components, def->num_components);
}

static nir_def *
freeze(struct trefoil_editor *editor, const nir_def *def)
{
   nir_const_value values[NIR_MAX_VEC_COMPONENTS];
   for (unsigned c = 0; c < def->num_components; c++) {
      const uint64_t bits = last_value(editor->stop, def, c, editor->stop->lane);
      values[c] = nir_const_value_for_raw_uint(bits, def->bit_size);
   }
   return nir_build_imm(&editor->b, def->num_components, def->bit_size, values);
}

struct rebuilding {
   struct trefoil_editor *editor;
   unsigned depth;
};

static nir_instr *rebuild(struct trefoil_editor *editor, nir_instr *instr, unsigned depth);

static bool
rebuild_source(nir_src *src, void *data)
{
   const struct rebuilding *state = data;
   struct trefoil_editor *editor = state->editor;
   nir_def *def = src->ssa;
   if (nir_def_is_deref(def))
      return false;

   nir_def **rebuilt = &editor->rebuilt[def->index];
   if (!*rebuilt && nir_def_is_const(def))
      *rebuilt = freeze(editor, def);
   else if (!*rebuilt && nir_def_is_alu(def) && state->depth)
      *rebuilt = nir_instr_def(rebuild(editor, nir_def_instr(def), state->depth - 1));
   else if (!*rebuilt)
      *rebuilt = cut(editor, def);
   src->ssa = *rebuilt;
   return true;
}

/* Copies one of the old kernel's instructions to the cursor. Null if it needs a variable. */
static nir_instr *
rebuild(struct trefoil_editor *editor, nir_instr *instr, unsigned depth)
{
   nir_instr *copy = nir_instr_clone(editor->b.shader, instr);
   if (!nir_foreach_src(copy, rebuild_source, &(struct rebuilding){editor, depth}))
      return NULL;
   nir_builder_instr_insert(&editor->b, copy);
   return copy;
}

bool
trefoil_edit_isolate(struct trefoil_editor *editor, uint32_t at, uint32_t depth, bool masked)
{
   nir_builder *b = &editor->b;
   nir_instr *instr = editor->old_instrs[at];
   if (instr->type != nir_instr_type_alu && instr->type != nir_instr_type_intrinsic)
      return false;

   nir_cf_list everything;
   nir_cf_extract(&everything, nir_before_impl(b->impl), nir_after_impl(b->impl));
   nir_cf_delete(&everything);
   b->cursor = nir_before_impl(b->impl);

   if (masked)
      nir_push_if(b, tabulate(editor, editor->stop->is_active, editor->stop->num_lanes, 1));
   nir_instr *copy = rebuild(editor, instr, depth);
   if (copy && nir_instr_def(copy))
      nir_use(b, nir_instr_def(copy));
   return copy;
}

static bool
fix_workgroup_id(nir_builder *b, nir_intrinsic_instr *intr, void *data)
{
   const uint32_t *id = data;
   if (intr->intrinsic != nir_intrinsic_load_workgroup_id)
      return false;

   b->cursor = nir_before_instr(&intr->instr);
   nir_def_replace(&intr->def,
                   nir_u2uN(b, nir_imm_ivec3(b, id[0], id[1], id[2]), intr->def.bit_size));
   return true;
}

bool
trefoil_edit_keep_workgroup(struct trefoil_editor *editor)
{
   memcpy(editor->new->grid, (uint32_t[3]){1, 1, 1}, sizeof(editor->new->grid));
   nir_shader_intrinsics_pass(editor->b.shader, fix_workgroup_id, nir_metadata_control_flow,
                              (void *)editor->stop->workgroup);
   return true;
}

static bool
flatten_local_id(nir_builder *b, nir_alu_instr *alu, void *data)
{
   bool progress = false;
   for (unsigned i = 0; alu->def.num_components == 1 && i < nir_op_infos[alu->op].num_inputs; i++) {
      const nir_intrinsic_instr *intr = nir_src_as_intrinsic(alu->src[i].src);
      if (intr && intr->intrinsic == nir_intrinsic_load_local_invocation_id &&
          alu->src[i].swizzle[0]) {
         b->cursor = nir_before_instr(&alu->instr);
         nir_src_rewrite(&alu->src[i].src, nir_imm_zero(b, 3, intr->def.bit_size));
         progress = true;
      }
   }
   return progress;
}

static bool
drop_added_zero(nir_builder *b, nir_alu_instr *alu, void *data)
{
   for (unsigned i = 0; alu->op == nir_op_iadd && alu->def.num_components == 1 && i < 2; i++) {
      if (nir_src_is_const(alu->src[i].src) && nir_alu_src_as_uint(alu->src[i]) == 0) {
         b->cursor = nir_before_instr(&alu->instr);
         nir_def_replace(&alu->def, nir_ssa_for_alu_src(b, alu, !i));
         return true;
      }
   }
   return false;
}

bool
trefoil_edit_flatten(struct trefoil_editor *editor)
{
   nir_shader *nir = editor->b.shader;
   uint32_t *block = editor->new->block;
   const unsigned lanes = volume(block);
   if (lanes > editor->new->target.screen->compute_caps.max_block_size[0])
      return false;

   for (unsigned axis = 0; axis < 3; axis++) {
      block[axis] = axis ? 1 : lanes;
      nir->info.workgroup_size[axis] = nir->info.workgroup_size_variable ? 0 : block[axis];
   }
   nir_shader_alu_pass(nir, flatten_local_id, nir_metadata_control_flow, NULL);
   nir_opt_constant_folding(nir);
   nir_shader_alu_pass(nir, drop_added_zero, nir_metadata_control_flow, NULL);
   return true;
}

/* Gives the result of the new kernel's instruction at a position, and puts the cursor after it. */
static nir_def *
seek(struct trefoil_editor *editor, uint32_t at)
{
   editor->b.cursor = nir_after_instr_and_phis(editor->instrs[at]);
   return nir_instr_def(editor->instrs[at]);
}

void
trefoil_edit_keep(struct trefoil_editor *editor, uint32_t at)
{
   nir_def *def = seek(editor, at);
   nir_use(&editor->b, def);
}

void
trefoil_edit_decide(struct trefoil_editor *editor, uint32_t at, bool value)
{
   nir_def *def = seek(editor, at);
   nir_def_rewrite_uses(def, nir_imm_boolN_t(&editor->b, value, def->bit_size));
}

void
trefoil_edit_freeze(struct trefoil_editor *editor, uint32_t at)
{
   nir_def *def = seek(editor, at);
   nir_def_rewrite_uses(def, freeze(editor, nir_instr_def(editor->old_instrs[at])));
}

void
trefoil_edit_cut(struct trefoil_editor *editor, uint32_t at)
{
   nir_def *def = seek(editor, at);
   nir_def_rewrite_uses(def, cut(editor, nir_instr_def(editor->old_instrs[at])));
}

void
trefoil_edit_remove(struct trefoil_editor *editor, uint32_t at)
{
   if (nir_instr_def(editor->instrs[at]))
      trefoil_edit_freeze(editor, at);
   nir_instr_remove(editor->instrs[at]);
}

struct trefoil_editor *
trefoil_edit_begin(struct trefoil_test_case *old, const struct trefoil_stop *stop)
{
   nir_divergence_analysis(old->nir);
   struct trefoil_test_case *new = ralloc_memdup(NULL, old, sizeof(*old));
   new->nir = nir_shader_clone(new, old->nir);
   new->table = ralloc_memdup(new, old->table, old->table_size);

   unsigned count;
   struct trefoil_editor *editor = rzalloc(NULL, struct trefoil_editor);
   editor->stop = stop;
   editor->new = new;
   editor->b = nir_builder_create(nir_shader_get_entrypoint(new->nir));
   editor->instrs = trefoil_list_instrs(new->nir, &count);
   editor->old_instrs = trefoil_list_instrs(old->nir, &count);
   editor->rebuilt = rzalloc_array(editor, nir_def *, count);
   ralloc_steal(editor, editor->old_instrs);
   return editor;
}

struct trefoil_test_case *
trefoil_edit_end(struct trefoil_editor *editor)
{
   struct trefoil_test_case *new = editor->new;
   nir_progress(true, editor->b.impl, nir_metadata_none);
   trefoil_clean_up_test_case(new);
   ralloc_free(editor);
   return new;
}
