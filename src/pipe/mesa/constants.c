/* Getting the input blob into constant buffer 0. */

#include "pipe/p_context.h"
#include "pipe/p_screen.h"
#include "trefoil/gallium.h"
#include "util/u_inlines.h"
#include "util/u_upload_mgr.h"

bool
trefoil_set_user_constants(struct pipe_context *pipe, unsigned index, const void *data,
                           unsigned size)
{
   const struct pipe_caps *caps = &pipe->screen->caps;
   struct pipe_constant_buffer cb = {.buffer_size = size};
   struct pipe_resource *spent = NULL;

   if (caps->prefer_real_buffer_in_constbuf0) {
      const unsigned alignment = MAX2(caps->constant_buffer_offset_alignment, 16);
      u_upload_data(pipe->const_uploader, 0, size, alignment, data, &cb.buffer_offset, &cb.buffer,
                    &spent);
      u_upload_unmap(pipe->const_uploader);
   } else {
      cb.user_buffer = data;
   }

   const bool uploaded = cb.buffer || cb.user_buffer;
   pipe->set_constant_buffer(pipe, MESA_SHADER_COMPUTE, index, uploaded ? &cb : NULL);
   pipe_resource_release(pipe, spent);
   return uploaded;
}

void *
trefoil_map_new_constants(struct pipe_context *pipe, unsigned size, struct pipe_transfer **transfer)
{
   const struct pipe_resource template = {
      .target = PIPE_BUFFER,
      .format = PIPE_FORMAT_R8_UNORM,
      .width0 = size,
      .height0 = 1,
      .depth0 = 1,
      .array_size = 1,
      .usage = PIPE_USAGE_STREAM,
      .bind = PIPE_BIND_CONSTANT_BUFFER,
      .flags = PIPE_RESOURCE_FLAG_MAP_PERSISTENT | PIPE_RESOURCE_FLAG_MAP_COHERENT,
   };
   struct pipe_screen *screen = pipe->screen;
   if (!screen->caps.buffer_map_persistent_coherent)
      return NULL;

   const unsigned usage = PIPE_MAP_WRITE | PIPE_MAP_PERSISTENT | PIPE_MAP_COHERENT;
   struct pipe_resource *buffer = screen->resource_create(screen, &template);
   void *bytes = buffer ? pipe_buffer_map(pipe, buffer, usage, transfer) : NULL;
   if (!bytes)
      pipe_resource_reference(&buffer, NULL);
   return bytes;
}
