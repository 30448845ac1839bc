/* Making a smaller specimen of one that the interpreter has stopped in. */

#include "machine.h"
#include "nir_control_flow.h"
#include "pipe/p_screen.h"

/* The bytes of the table that one lane's component takes. */
#define STRIDE 8

struct editor {
   const struct specimen *old;
   const struct machine *machine;
   struct specimen *new;
   nir_builder b;
   /* By the index of one of the old specimen's defs, what an isolated instruction has for it. */
   nir_def **rebuilt;
};

/* A lane that was not running has no value that means anything, so it gets the finding's. */
static nir_const_value
last_value(const struct editor *editor, const nir_def *def, unsigned lane, unsigned component)
{
   const struct machine *machine = editor->machine;
   const bool was_active = BITSET_TEST(machine->active.lanes, lane);
   return value_of(machine, def, was_active ? lane : machine->lane)[component];
}

/* Adds each lane's value to the table, and loads it. */
static nir_def *
tabulate(struct editor *editor, const nir_const_value *values, unsigned lanes, unsigned bit_size)
{
   nir_builder *b = &editor->b;
   struct trefoil_specimen *new = &editor->new->base;
   const bool needs_dwords = bit_size == 1 || editor->new->target.lower;
   const unsigned base = new->table_size;
   new->table_size += lanes * STRIDE;
   new->table = rerzalloc(new, new->table, uint8_t, base, new->table_size);
   for (unsigned lane = 0; lane < lanes; lane++) {
      const uint64_t bits = nir_const_value_as_uint(values[lane], bit_size);
      const uint32_t dwords[2] = {bits, bits >> 32};
      memcpy(new->table + base + lane * STRIDE, needs_dwords ? (void *)dwords : &values[lane],
             STRIDE);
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
cut(struct editor *editor, const nir_def *def)
{
   const unsigned lanes = def->divergent ? editor->machine->num_lanes : 1;
   nir_def *components[NIR_MAX_VEC_COMPONENTS];
   for (unsigned c = 0; c < def->num_components; c++) {
      nir_const_value values[MAX_LANES];
      for (unsigned lane = 0; lane < lanes; lane++)
         values[lane] = last_value(editor, def, def->divergent ? lane : editor->machine->lane, c);
      components[c] = tabulate(editor, values, lanes, def->bit_size);
   }
   return nir_vec(&editor->b, components, def->num_components);
}

static nir_def *
freeze(struct editor *editor, const nir_def *def)
{
   return nir_build_imm(&editor->b, def->num_components, def->bit_size,
                        value_of(editor->machine, def, editor->machine->lane));
}

struct rebuilding {
   struct editor *editor;
   unsigned depth;
};

static nir_instr *rebuild(struct editor *editor, nir_instr *instr, unsigned depth);

static bool
rebuild_source(nir_src *src, void *data)
{
   const struct rebuilding *state = data;
   struct editor *editor = state->editor;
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

/* Copies one of the old specimen's instructions to the cursor. Null if it needs a variable. */
static nir_instr *
rebuild(struct editor *editor, nir_instr *instr, unsigned depth)
{
   nir_instr *copy = nir_instr_clone(editor->b.shader, instr);
   if (!nir_foreach_src(copy, rebuild_source, &(struct rebuilding){editor, depth}))
      return NULL;
   nir_builder_instr_insert(&editor->b, copy);
   return copy;
}

static bool
isolate(struct editor *editor, nir_instr *instr, unsigned depth, bool is_masked)
{
   nir_builder *b = &editor->b;
   if (instr->type != nir_instr_type_alu && instr->type != nir_instr_type_intrinsic)
      return false;

   nir_cf_list everything;
   nir_cf_extract(&everything, nir_before_impl(b->impl), nir_after_impl(b->impl));
   nir_cf_delete(&everything);
   b->cursor = nir_before_impl(b->impl);

   if (is_masked) {
      nir_const_value was_active[MAX_LANES];
      for (unsigned lane = 0; lane < editor->machine->num_lanes; lane++)
         was_active[lane].b = BITSET_TEST(editor->machine->active.lanes, lane);
      nir_push_if(b, tabulate(editor, was_active, editor->machine->num_lanes, 1));
   }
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

static bool
flatten(struct editor *editor)
{
   nir_shader *nir = editor->b.shader;
   uint32_t *block = editor->new->base.launch.block;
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

/* `instr` is the new specimen's copy of `old`. */
static bool
edit_instr(struct editor *editor, const struct trefoil_edit *edit, nir_instr *old, nir_instr *instr)
{
   nir_builder *b = &editor->b;
   nir_def *def = nir_instr_def(instr);
   b->cursor = nir_after_instr_and_phis(instr);
   if (edit->kind == TREFOIL_EDIT_REMOVE) {
      if (def)
         nir_def_rewrite_uses(def, freeze(editor, nir_instr_def(old)));
      nir_instr_remove(instr);
      return true;
   }
   if (!def || instr->type == nir_instr_type_deref)
      return false;

   if (edit->kind == TREFOIL_EDIT_KEEP)
      nir_use(b, def);
   else if (edit->kind == TREFOIL_EDIT_DECIDE)
      nir_def_rewrite_uses(def, nir_imm_boolN_t(b, edit->number, def->bit_size));
   else if (edit->kind == TREFOIL_EDIT_FREEZE)
      nir_def_rewrite_uses(def, freeze(editor, nir_instr_def(old)));
   else
      nir_def_rewrite_uses(def, cut(editor, nir_instr_def(old)));
   return true;
}

/* An edit of the whole kernel leaves nothing for another to name, so it has to be the only one. */
static bool
apply(struct editor *editor, const struct trefoil_edit *edit, nir_instr **instrs, bool is_alone)
{
   if (edit->kind == TREFOIL_EDIT_FLATTEN)
      return is_alone && flatten(editor);
   if (edit->kind == TREFOIL_EDIT_ONE_WORKGROUP) {
      memcpy(editor->new->base.launch.grid, (uint32_t[3]){1, 1, 1}, sizeof(uint32_t[3]));
      nir_shader_intrinsics_pass(editor->b.shader, fix_workgroup_id, nir_metadata_control_flow,
                                 (void *)editor->machine->workgroup);
      return is_alone;
   }
   if (edit->instr >= editor->old->base.num_instrs || !instrs[edit->instr])
      return false;

   nir_instr *old = editor->old->instrs[edit->instr];
   nir_instr *instr = instrs[edit->instr];
   const enum trefoil_role role = editor->old->base.roles[edit->instr];
   switch (edit->kind) {
   case TREFOIL_EDIT_ISOLATE:
   case TREFOIL_EDIT_ISOLATE_MASKED:
      return is_alone && isolate(editor, old, edit->number, edit->kind != TREFOIL_EDIT_ISOLATE);
   case TREFOIL_EDIT_REMOVE:
      instrs[edit->instr] = NULL;
      return role == TREFOIL_ROLE_EFFECT && edit_instr(editor, edit, old, instr);
   case TREFOIL_EDIT_DECIDE:
      return role == TREFOIL_ROLE_CONDITION && edit_instr(editor, edit, old, instr);
   default:
      return edit_instr(editor, edit, old, instr);
   }
}

struct trefoil_specimen *
trefoil_specimen_edit(struct trefoil_specimen *base, const struct trefoil_edit *edits,
                      uint32_t count)
{
   const struct specimen *old = (struct specimen *)base;
   if (!old->machine || old->machine->num_lanes > MAX_LANES)
      return NULL;
   nir_divergence_analysis(base->nir);

   struct specimen *new = rzalloc(NULL, struct specimen);
   new->base.nir = nir_shader_clone(new, base->nir);
   new->base.launch = base->launch;
   new->base.table = ralloc_memdup(new, base->table, base->table_size);
   new->base.table_size = base->table_size;
   new->target = old->target;
   /* An edit may make a loop endless. */
   new->max_steps = MIN2(old->max_steps, 4 * old->machine->steps + 1000000);

   nir_function_impl *impl = nir_shader_get_entrypoint(new->base.nir);
   struct editor editor = {
      .old = old,
      .machine = old->machine,
      .new = new,
      .b = nir_builder_create(impl),
      .rebuilt = rzalloc_array(new, nir_def *, base->num_instrs),
   };
   unsigned num_instrs;
   nir_instr **instrs = trefoil_list_instrs(new->base.nir, &num_instrs);
   for (unsigned i = 0; i < count; i++) {
      if (!apply(&editor, &edits[i], instrs, count == 1) ||
          new->base.table_size > base->launch.workspace_size / 2) {
         ralloc_free(new);
         return NULL;
      }
   }
   nir_progress(true, impl, nir_metadata_none);
   trefoil_specimen_prepare(new);
   return &new->base;
}
