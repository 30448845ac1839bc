/* The least that a frontend could take: the launches and transfers of launches.c and transfers.c as
 * direct pipe calls, with all that can be bound once bound once. Results are checked.
 *
 *    floor llvmpipe|zink
 */

#include <sched.h>

#include "nir_builder.h"
#include "pipe/p_context.h"
#include "pipe/p_screen.h"
#include "trefoil/gallium.h"
#include "util/u_inlines.h"

#include "timing.h"

#define COPY_WORKGROUP_SIZE 256

struct inputs {
   uint64_t buffers[2];
   uint32_t value, padding[3];
};

static struct pipe_screen *screen;
static struct pipe_context *ctx;
static struct pipe_resource *buffers[2], *staging;
static struct inputs blob, *mapped_blob;
static struct pipe_grid_info grid = {.work_dim = 1, .block = {1, 1, 1}, .grid = {1, 1, 1}};
/* What each int of the first buffer holds once the work so far is done. */
static uint32_t expected;
/* llvmpipe has done a launch by the time the call returns. */
static bool synchronous;

static nir_def *
load_blob(nir_builder *b, unsigned offset, unsigned bits)
{
   return nir_load_ubo(b, 1, bits, nir_imm_int(b, 0), nir_imm_int(b, offset),
                       .align_mul = bits / 8, .range_base = offset, .range = bits / 8);
}

/* Each invocation copies four dwords from the second buffer to the first, or else adds to one. */
static void *
create_kernel(bool copies, unsigned block)
{
   const nir_shader_compiler_options *options = screen->nir_options[MESA_SHADER_COMPUTE];
   nir_builder builder = nir_builder_init_simple_shader(MESA_SHADER_KERNEL, options, "floor");
   nir_builder *b = &builder;
   nir_shader *nir = b->shader;
   const glsl_type *blob_type = glsl_array_type(glsl_uvec4_type(), 2, 16);
   nir_variable_create(nir, nir_var_mem_ubo, blob_type, "blob")->data.explicit_binding = true;
   nir->num_uniforms = sizeof(blob);
   nir->info.num_ubos = 1;
   nir->info.first_ubo_is_default_ubo = true;
   nir->info.cs.ptr_size = 64;
   nir->info.workgroup_size[0] = block;

   const unsigned dwords = copies ? 4 : 1;
   nir_def *id = nir_iadd(b, nir_imul_imm(b, nir_channel(b, nir_load_workgroup_id(b), 0), block),
                          nir_channel(b, nir_load_local_invocation_id(b), 0));
   nir_def *offset = nir_u2u64(b, nir_imul_imm(b, id, dwords * 4));
   nir_def *to = nir_iadd(b, load_blob(b, 0, 64), offset);
   nir_def *from = copies ? nir_iadd(b, load_blob(b, 8, 64), offset) : to;
   nir_def *value = nir_load_global(b, dwords, 32, from, .align_mul = dwords * 4);
   if (!copies)
      value = nir_iadd(b, value, load_blob(b, offsetof(struct inputs, value), 32));
   nir_store_global(b, value, to, .align_mul = dwords * 4);

   nir_shader_gather_info(nir, b->impl);
   screen->finalize_nir(screen, nir, true);
   const struct pipe_compute_state state = {.ir_type = PIPE_SHADER_IR_NIR, .prog = nir};
   return ctx->create_compute_state(ctx, &state);
}

static void
bind_globals(void)
{
   uint32_t *handles[] = {(void *)&blob.buffers[0], (void *)&blob.buffers[1]};
   memset(blob.buffers, 0, sizeof(blob.buffers));
   ctx->set_global_binding(ctx, 0, 2, buffers, handles);
}

static void
launch(uint32_t value)
{
   blob.value = value;
   if (synchronous) {
      *mapped_blob = blob;
   } else {
      trefoil_set_user_constants(ctx, 0, &blob, sizeof(blob));
      ctx->memory_barrier(ctx, PIPE_BARRIER_SHADER_BUFFER);
   }
   ctx->launch_grid(ctx, &grid);
}

/* Polling is quicker than sleeping. */
static void
finish(void)
{
   if (synchronous)
      return;
   struct pipe_fence_handle *fence = NULL;
   ctx->flush(ctx, &fence, 0);
   while (!screen->fence_finish(screen, NULL, fence, 0))
      sched_yield();
   screen->fence_reference(screen, &fence, NULL);
}

static void
check(void)
{
   uint32_t got = ~expected;
   struct pipe_box first;
   u_box_1d(0, sizeof(got), &first);
   if (!synchronous) {
      ctx->memory_barrier(ctx, PIPE_BARRIER_UPDATE_BUFFER);
      ctx->resource_copy_region(ctx, staging, 0, 0, 0, 0, buffers[0], 0, &first);
      finish();
   }
   pipe_buffer_read(ctx, synchronous ? buffers[0] : staging, 0, sizeof(got), &got);
   if (got != expected)
      FAIL("got %u, not %u", got, expected);
}

static void
burst(int i)
{
   launch(i % 16);
   expected += i % 16;
}

static void
round_trip(int i)
{
   burst(i);
   finish();
}

static void
read_back(int i)
{
   burst(i);
   check();
   bind_globals();
}

static void
copy(int i)
{
   expected = 0;
   launch(0);
   finish();
}

static void
fill(int i)
{
   expected++;
   ctx->clear_buffer(ctx, buffers[0], 0, TRANSFER_BYTES, &expected, sizeof(expected));
   finish();
}

/* Each figure is the best of some passes. */
static const struct figure {
   const char *name;
   void (*step)(int i);
   bool bulk;
   int passes, count;
} figures[] = {
   {"launch.burst", burst, false, 3, 10000},
   {"launch.round_trip", round_trip, false, 3, 2000},
   {"launch.read_back", read_back, false, 3, 2000},
   {"transfer.fill", fill, true, TRANSFER_PASSES, 1},
   {"transfer.copy", copy, true, TRANSFER_PASSES, 1},
};

static void
open_context(const char *driver)
{
   screen = trefoil_create_nodeless_screen(driver, false);
   if (!screen)
      FAIL("%s has no screen", driver);
   glsl_type_singleton_init_or_ref();
   synchronous = !strcmp(driver, "llvmpipe");
   ctx = screen->context_create(screen, NULL, PIPE_CONTEXT_COMPUTE_ONLY);
   if (synchronous) {
      struct pipe_transfer *transfer;
      mapped_blob = trefoil_map_new_constants(ctx, sizeof(blob), &transfer);
      const struct pipe_constant_buffer constants = {
         .buffer = transfer->resource,
         .buffer_size = sizeof(blob),
      };
      ctx->set_constant_buffer(ctx, MESA_SHADER_COMPUTE, 0, &constants);
   }
   staging = pipe_buffer_create(screen, 0, PIPE_USAGE_STAGING, sizeof(uint32_t));
   for (int i = 0; i < 2; i++)
      buffers[i] = pipe_buffer_create(screen, PIPE_BIND_GLOBAL, PIPE_USAGE_DEFAULT, TRANSFER_BYTES);
   ctx->clear_buffer(ctx, buffers[0], 0, TRANSFER_BYTES, &expected, sizeof(expected));
   finish();
}

static void
time_figure(const struct figure *figure)
{
   if (figure->step == copy)
      ctx->clear_buffer(ctx, buffers[1], 0, TRANSFER_BYTES, &(uint32_t){0}, sizeof(uint32_t));
   if (figure->step != fill) {
      grid.block[0] = figure->bulk ? COPY_WORKGROUP_SIZE : SMALL_LAUNCH;
      grid.grid[0] = figure->bulk ? TRANSFER_BYTES / 16 / COPY_WORKGROUP_SIZE : 1;
      ctx->bind_compute_state(ctx, create_kernel(figure->bulk, grid.block[0]));
      bind_globals();
   }

   const int count = repeats(figure->count);
   double best = INFINITY;
   for (int pass = 0; pass < repeats(figure->passes); pass++) {
      const double start = microseconds();
      for (int i = 0; i < count; i++)
         figure->step(i);
      if (figure->step == burst)
         finish();
      best = MIN2(best, (microseconds() - start) / count);
   }

   check();
   if (figure->step != fill)
      ctx->set_global_binding(ctx, 0, 2, NULL, NULL);
   report(figure->name, best);
}

int
main(int argc, char **argv)
{
   if (argc != 2)
      FAIL("usage: floor llvmpipe|zink");
   open_context(argv[1]);

   for (unsigned i = 0; i < ARRAY_SIZE(figures); i++) {
      /* The host fills and copies llvmpipe's buffers without the driver. */
      if (!(figures[i].bulk && synchronous))
         time_figure(&figures[i]);
   }
   return 0;
}
