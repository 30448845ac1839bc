/* What a driver says of a shader that it compiles, as it does to shader-db. */

#include "pipe/p_context.h"
#include "pipe/p_screen.h"
#include "pipe/p_state.h"
#include "trefoil/gallium.h"
#include "util/ralloc.h"
#include "util/u_debug.h"

static void
append(void *text, unsigned *id, enum util_debug_type type, const char *format, va_list args)
{
   if (type == UTIL_DEBUG_TYPE_SHADER_INFO) {
      ralloc_vasprintf_append(text, format, args);
      ralloc_strcat(text, "\n");
   }
}

char *
trefoil_shader_statistics(struct pipe_screen *screen, struct nir_shader *nir, uint32_t shared_size)
{
   struct pipe_context *pipe =
      screen->context_create(screen, NULL, PIPE_CONTEXT_COMPUTE_ONLY | PIPE_CONTEXT_DEBUG);
   if (!pipe) {
      ralloc_free(nir);
      return NULL;
   }

   char *text = ralloc_strdup(NULL, "");
   if (pipe->set_debug_callback)
      pipe->set_debug_callback(
         pipe, &(struct util_debug_callback){.debug_message = append, .data = &text});

   const struct pipe_compute_state description = {
      .ir_type = PIPE_SHADER_IR_NIR,
      .prog = nir,
      .static_shared_mem = shared_size,
   };
   void *state = pipe->create_compute_state(pipe, &description);
   /* Some drivers compile only when they have to answer this. */
   if (state && pipe->get_compute_state_info)
      pipe->get_compute_state_info(pipe, state, &(struct pipe_compute_state_object_info){0});
   if (state) {
      pipe->bind_compute_state(pipe, NULL);
      pipe->delete_compute_state(pipe, state);
   }
   pipe->destroy(pipe);
   return text;
}
