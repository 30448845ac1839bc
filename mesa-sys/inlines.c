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
