/* The interpreter's memory, which remembers who last touched each byte, and so can tell a race. */

#include <inttypes.h>

#include "machine.h"

#define PAGE_BYTES 64
#define SEVERAL    UINT32_MAX

struct touch {
   uint32_t invocation;
   /* Zero if there has been none. */
   uint32_t epoch;
};

struct cell {
   struct touch read;
   struct touch write;
   nir_instr *writer;
   uint8_t byte;
};

/* One invocation's use of one component. */
struct access {
   struct machine *machine;
   nir_intrinsic_instr *intr;
   unsigned lane;
   struct region *region;
   uint64_t offset;
   unsigned size;
};

static struct region *
other_region(const struct machine *machine, unsigned which)
{
   return &machine->regions[machine->specimen->base.launch.num_buffers + which];
}

static void
reset(struct machine *machine, struct region *region, struct trefoil_buffer start)
{
   _mesa_hash_table_u64_destroy(region->pages);
   region->pages = _mesa_hash_table_u64_create(machine);
   region->start = start;
}

void
trefoil_reset_memory(struct machine *machine, bool only_workgroup)
{
   const struct trefoil_specimen *specimen = &machine->specimen->base;
   const struct trefoil_launch *launch = &specimen->launch;
   reset(machine, other_region(machine, REGION_SHARED),
         (struct trefoil_buffer){.size = launch->shared_size});
   reset(machine, other_region(machine, REGION_PRIVATE),
         (struct trefoil_buffer){.size = specimen->nir->scratch_size});
   if (only_workgroup)
      return;

   reset(machine, other_region(machine, REGION_BLOB), launch->blob);
   reset(machine, other_region(machine, REGION_TABLE),
         (struct trefoil_buffer){launch->workspace_address, specimen->table_size, specimen->table});
   for (unsigned i = 0; i < launch->num_buffers; i++)
      reset(machine, &machine->regions[i], launch->buffers[i]);
}

static struct cell *
cell_at(struct region *region, uint64_t offset)
{
   struct cell *page = _mesa_hash_table_u64_search(region->pages, offset / PAGE_BYTES);
   if (!page) {
      page = rzalloc_array(region->pages, struct cell, PAGE_BYTES);
      _mesa_hash_table_u64_insert(region->pages, offset / PAGE_BYTES, page);
      const uint64_t first = ROUND_DOWN_TO(offset, PAGE_BYTES);
      for (unsigned i = 0; region->start.bytes && i < MIN2(PAGE_BYTES, region->start.size - first);
           i++)
         page[i].byte = region->start.bytes[first + i];
   }
   return &page[offset % PAGE_BYTES];
}

/* Null outside every buffer. */
static struct region *
buffer_at(const struct machine *machine, uint64_t address)
{
   for (struct region *region = machine->regions; region <= other_region(machine, REGION_TABLE);
        region++) {
      if (address - region->start.address < region->start.size)
         return region;
   }
   return NULL;
}

static uint64_t
slot_address(const struct machine *machine, uint64_t slot)
{
   const struct trefoil_launch *launch = &machine->specimen->base.launch;
   return slot < launch->num_slots ? launch->slots[slot] : launch->workspace_address;
}

/* Zero for an intrinsic that does not reach memory. */
static nir_variable_mode
mode_of(nir_intrinsic_op op)
{
   switch (op) {
   case nir_intrinsic_load_global:
   case nir_intrinsic_load_global_constant:
   case nir_intrinsic_store_global:
   case nir_intrinsic_global_atomic:
   case nir_intrinsic_global_atomic_swap:
      return nir_var_mem_global;
   case nir_intrinsic_load_ssbo:
   case nir_intrinsic_store_ssbo:
   case nir_intrinsic_ssbo_atomic:
   case nir_intrinsic_ssbo_atomic_swap:
      return nir_var_mem_ssbo;
   case nir_intrinsic_load_shared:
   case nir_intrinsic_store_shared:
   case nir_intrinsic_shared_atomic:
   case nir_intrinsic_shared_atomic_swap:
      return nir_var_mem_shared;
   case nir_intrinsic_load_scratch:
   case nir_intrinsic_store_scratch:
   case nir_intrinsic_load_deref:
   case nir_intrinsic_store_deref:
      return nir_var_function_temp;
   case nir_intrinsic_load_ubo:
      return nir_var_mem_ubo;
   case nir_intrinsic_load_uniform:
      return nir_var_uniform;
   default:
      return 0;
   }
}

/* Sets the access's region and offset, or reports that the kernel is undefined. */
static bool
locate(struct access *access, unsigned component)
{
   struct machine *machine = access->machine;
   nir_intrinsic_instr *intr = access->intr;
   const nir_src *src = nir_get_io_offset_src(intr) ? nir_get_io_offset_src(intr) : &intr->src[0];
   const nir_variable_mode mode = mode_of(intr->intrinsic);

   uint64_t address = uint_of(machine, src, access->lane);
   address += nir_intrinsic_has_base(intr) ? nir_intrinsic_base(intr) : 0;
   if (nir_intrinsic_has_align_mul(intr) && address % nir_intrinsic_align(intr)) {
      trefoil_report(machine, TREFOIL_VERDICT_NONE, &intr->instr, access->lane,
                     "its address is less aligned than its type");
      return false;
   }
   if (mode == nir_var_uniform)
      address *= 16;
   if (mode == nir_var_mem_ssbo)
      address += slot_address(machine, uint_of(machine, nir_get_io_index_src(intr), access->lane));
   address += component * access->size;

   struct region *region =
      mode & (nir_var_mem_global | nir_var_mem_ssbo)
         ? buffer_at(machine, address)
         : other_region(machine, mode == nir_var_mem_shared      ? REGION_SHARED
                                 : mode == nir_var_function_temp ? REGION_PRIVATE
                                                                 : REGION_BLOB);
   const uint64_t offset = region ? address - region->start.address : 0;
   if (!region || offset >= region->start.size || access->size > region->start.size - offset) {
      trefoil_report(machine, TREFOIL_VERDICT_NONE, &intr->instr, access->lane,
                     "it is out of bounds");
      return false;
   }
   access->region = region;
   access->offset =
      offset + (mode == nir_var_function_temp ? access->lane * region->start.size : 0);
   return true;
}

static struct touch
now(const struct access *access)
{
   return (struct touch){access->machine->first_invocation + access->lane, access->machine->epoch};
}

/* Whether another invocation made it, with no barrier since. */
static bool
is_unordered(const struct access *access, struct touch touch)
{
   return touch.epoch && touch.invocation != now(access).invocation &&
          (touch.epoch == access->machine->epoch || touch.epoch < access->machine->first_epoch);
}

static void
note(struct machine *machine, bool *doubt)
{
   machine->must_repeat |= !*doubt;
   *doubt = true;
}

static void
note_race(const struct access *access)
{
   access->machine->specimen->base.has_race = true;
   note(access->machine, &access->region->is_unsettled);
}

static bool
is_atomic(const nir_instr *instr)
{
   return nir_intrinsic_has_atomic_op(nir_instr_as_intrinsic(instr));
}

static bool
commutes(const nir_intrinsic_instr *a, const nir_intrinsic_instr *b)
{
   const nir_atomic_op op = nir_intrinsic_atomic_op(a);
   return op == nir_intrinsic_atomic_op(b) && nir_atomic_op_to_alu(op) != nir_num_opcodes &&
          nir_atomic_op_type(op) != nir_type_float;
}

static struct expectation
load(const struct access *access)
{
   struct machine *machine = access->machine;
   const bool atomic = is_atomic(&access->intr->instr);
   nir_const_value value = {0};
   bool is_known = true;
   for (unsigned i = 0; i < access->size; i++) {
      struct cell *cell = cell_at(access->region, access->offset + i);
      if (is_unordered(access, cell->write)) {
         if (!atomic || !is_atomic(cell->writer))
            note_race(access);
         else if (commutes(access->intr, nir_instr_as_intrinsic(cell->writer)))
            note(machine, &access->region->is_contended);
         else
            note(machine, &access->region->is_unsettled);
      }
      if (!atomic && is_unordered(access, cell->read))
         cell->read.invocation = SEVERAL;
      else if (!atomic)
         cell->read = now(access);

      ((uint8_t *)&value)[i] = cell->byte;
      is_known &= cell->writer || access->region->start.bytes;
      machine->writer = cell->writer;
   }
   is_known &= !access->region->is_unsettled && !(atomic && access->region->is_contended);
   return is_known ? EXACTLY(value) : ANYTHING(value);
}

static void
store(const struct access *access, nir_const_value value)
{
   for (unsigned i = 0; i < access->size; i++) {
      struct cell *cell = cell_at(access->region, access->offset + i);
      const uint8_t byte = ((const uint8_t *)&value)[i];
      const bool clashes = is_unordered(access, cell->write) && !is_atomic(&access->intr->instr);
      if (cell->byte != byte && (clashes || is_unordered(access, cell->read)))
         note_race(access);
      cell->byte = byte;
      cell->write = now(access);
      cell->writer = &access->intr->instr;
   }
}

static void
run_load(struct access *access)
{
   nir_def *def = &access->intr->def;
   struct expectation results[NIR_MAX_VEC_COMPONENTS];
   for (unsigned c = 0; c < def->num_components; c++) {
      if (!locate(access, c))
         return;
      results[c] = load(access);
   }
   trefoil_deliver(access->machine, def, access->lane, results);
}

static void
run_store(struct access *access, nir_def *stored)
{
   u_foreach_bit(c, nir_intrinsic_write_mask(access->intr)) {
      if (locate(access, c))
         store(access, value_of(access->machine, stored, access->lane)[c]);
   }
}

static void
run_atomic(struct access *access)
{
   if (!locate(access, 0))
      return;

   struct machine *machine = access->machine;
   nir_intrinsic_instr *intr = access->intr;
   const nir_src *data = nir_get_io_offset_src(intr) + 1;
   const nir_atomic_op op = nir_intrinsic_atomic_op(intr);
   const struct expectation old = load(access);
   trefoil_deliver(machine, &intr->def, access->lane, &old);

   struct expectation new = EXACTLY(*value_of(machine, data->ssa, access->lane));
   if (op == nir_atomic_op_cmpxchg) {
      const bool is_equal = !memcmp(&old.value, &new.value, access->size);
      new.value = is_equal ? *value_of(machine, data[1].ssa, access->lane) : old.value;
   } else if (commutes(intr, intr)) {
      struct operation operation = {
         .op = nir_atomic_op_to_alu(op),
         .num_components = 1,
         .bit_size = intr->def.bit_size,
         .sources = {{old.value}, {new.value}},
      };
      trefoil_evaluate(&operation, &new);
   } else if (op != nir_atomic_op_xchg) {
      note(machine, &access->region->is_unsettled);
   }
   store(access, new.value);
}

bool
trefoil_interpret_memory(struct machine *machine, nir_intrinsic_instr *intr)
{
   if (!mode_of(intr->intrinsic))
      return false;

   const bool is_store = !nir_intrinsic_infos[intr->intrinsic].has_dest;
   nir_def *value =
      is_store ? intr->src[intr->intrinsic == nir_intrinsic_store_deref].ssa : &intr->def;
   foreach_lane(lane, &machine->active) {
      struct access access = {machine, intr, lane, .size = value->bit_size / 8};
      if (is_store)
         run_store(&access, value);
      else if (is_atomic(&intr->instr))
         run_atomic(&access);
      else
         run_load(&access);
   }
   machine->writer = NULL;
   return true;
}

/* Null unless there is just one. */
static nir_instr *
only_global_write(const struct specimen *specimen)
{
   nir_instr *found = NULL;
   for (unsigned i = 0; i < specimen->base.num_instrs; i++) {
      nir_instr *instr = specimen->instrs[i];
      if (specimen->base.roles[i] != TREFOIL_ROLE_EFFECT ||
          !(mode_of(nir_instr_as_intrinsic(instr)->intrinsic) &
            (nir_var_mem_global | nir_var_mem_ssbo)))
         continue;
      if (found)
         return NULL;
      found = instr;
   }
   return found;
}

static void
compare_page(struct machine *machine, struct region *region, const uint8_t *actual, uint64_t first)
{
   const unsigned size = MIN2(PAGE_BYTES, region->start.size - first);
   if (!_mesa_hash_table_u64_search(region->pages, first / PAGE_BYTES) &&
       !memcmp(actual + first, region->start.bytes + first, size))
      return;

   for (uint64_t at = first; at < first + size; at++) {
      const struct cell *cell = cell_at(region, at);
      if (cell->byte == actual[at])
         continue;
      nir_instr *writer = cell->writer ? cell->writer : only_global_write(machine->specimen);
      const unsigned lane = cell->writer ? cell->write.invocation % machine->num_lanes : 0;
      trefoil_report(machine, TREFOIL_VERDICT_WRONG, writer, lane,
                     "the byte at %#" PRIx64 "%s should be 0x%02x, and is 0x%02x",
                     region->start.address + at, cell->writer ? "" : ", which nothing stores to,",
                     cell->byte, actual[at]);
   }
}

void
trefoil_compare_memory(struct machine *machine, const uint8_t *const *results)
{
   for (unsigned i = 0; i < machine->specimen->base.launch.num_buffers; i++) {
      struct region *region = &machine->regions[i];
      for (uint64_t at = 0; at < region->start.size && !region->is_unsettled &&
                            machine->verdict == TREFOIL_VERDICT_RIGHT;
           at += PAGE_BYTES)
         compare_page(machine, region, results[i], at);
   }
}
