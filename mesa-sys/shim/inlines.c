/* Gallium's inline helpers. */

#include "nir.h"
#include "pipe/p_context.h"
#include "pipe/p_screen.h"
#include "trefoil/shim.h"
#include "util/disk_cache.h"
#include "util/format/u_format.h"
#include "util/mesa-blake3.h"
#include "util/u_cpu_detect.h"
#include "util/u_inlines.h"
#include "util/u_upload_mgr.h"

void
trefoil_resource_unref(struct pipe_resource *resource)
{
   pipe_resource_reference(&resource, NULL);
}

const char *
trefoil_format_name(enum pipe_format format)
{
   const struct util_format_description *description = util_format_description(format);
   return description ? description->name : NULL;
}

bool
trefoil_set_user_constants(struct pipe_context *pipe, unsigned index, const void *data, unsigned size)
{
   const struct pipe_caps *caps = &pipe->screen->caps;
   struct pipe_constant_buffer cb = {.buffer_size = size};
   struct pipe_resource *spent = NULL;

   if (caps->prefer_real_buffer_in_constbuf0) {
      u_upload_data(pipe->const_uploader, 0, size, MAX2(caps->constant_buffer_offset_alignment, 16), data,
                    &cb.buffer_offset, &cb.buffer, &spent);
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
   struct pipe_resource *buffer =
      screen->caps.buffer_map_persistent_coherent ? screen->resource_create(screen, &template) : NULL;
   void *bytes =
      buffer ? pipe_buffer_map(pipe, buffer, PIPE_MAP_WRITE | PIPE_MAP_PERSISTENT | PIPE_MAP_COHERENT, transfer) : NULL;
   if (!bytes)
      pipe_resource_reference(&buffer, NULL);
   return bytes;
}

bool
trefoil_has_native_fp64(const struct pipe_screen *screen)
{
   const nir_shader_compiler_options *options = screen->nir_options[MESA_SHADER_COMPUTE];
   return screen->caps.doubles && options && !(options->lower_doubles_options & nir_lower_fp64_full_software);
}

bool
trefoil_gallivm_rounds_doubles(void)
{
   /* It has eight to a vector. Without one instruction for those, it leaves any above 2^24 as it is. */
   return util_get_cpu_caps()->has_avx512f || util_get_cpu_caps()->has_neon;
}

struct disk_cache *
trefoil_disk_cache_create(const char *device)
{
#ifdef ENABLE_SHADER_CACHE
   blake3_hasher hasher;
   blake3_hash build;
   char name[BLAKE3_HEX_LEN];

   _mesa_blake3_init(&hasher);
   if (!disk_cache_get_function_identifier(trefoil_disk_cache_create, &hasher))
      return NULL;
   _mesa_blake3_final(&hasher, build);
   _mesa_blake3_format(name, build);
   return disk_cache_create(device, name, 0);
#else
   return NULL;
#endif
}
