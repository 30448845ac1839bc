/* Gallium's inline helpers. */

#include "trefoil/inlines.h"
#include "util/format/u_format.h"
#include "util/u_inlines.h"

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
