/* What Rust cannot reach by itself: inline functions, NIR's bit-fields, and va_list. */

#include "trefoil/inlines.h"
#include "nir.h"
#include "util/disk_cache.h"
#include "util/format/u_format.h"
#include "util/u_inlines.h"

void
trefoil_resource_ref(struct pipe_resource *resource)
{
   pipe_reference(NULL, &resource->reference);
}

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

unsigned
trefoil_hw_clear_buffer_sizes(const struct pipe_screen *screen)
{
   return trefoil_cap_hw_clear_buffer_sizes(screen);
}

enum pipe_device_type
trefoil_device_type(const struct pipe_screen *screen)
{
   return trefoil_cap_device_type(screen);
}

bool
trefoil_build_id(uint8_t id[32])
{
   blake3_hasher hasher;
   _mesa_blake3_init(&hasher);
   const bool is_known = disk_cache_get_function_identifier(trefoil_build_id, &hasher);
   _mesa_blake3_final(&hasher, id);
   return is_known;
}

void
trefoil_nir_grow_shared_size(nir_shader *nir, uint32_t size)
{
   if (size > nir->info.shared_size) {
      nir->info.shared_size = size;
      nir->info.cs.has_variable_shared_mem = false;
   }
}

static void
append_info(void *text, unsigned *id, enum util_debug_type type, const char *format, va_list args)
{
   if (type == UTIL_DEBUG_TYPE_SHADER_INFO) {
      ralloc_vasprintf_append(text, format, args);
      ralloc_strcat(text, "\n");
   }
}

struct util_debug_callback
trefoil_shader_info_callback(char **text)
{
   return (struct util_debug_callback){.debug_message = append_info, .data = text};
}
