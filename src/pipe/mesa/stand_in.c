/* A screen with a driver's name, caps and NIR options, for a process that has not opened the driver.
 *
 * The description is raw structs, so only a process that runs this same binary can read it.
 */

#include "nir.h"
#include "pipe/p_screen.h"
#include "trefoil/gallium.h"

struct stand_in {
   struct pipe_screen screen;
   nir_shader_compiler_options options;
   /* The address of trefoil_describe_screen in the process that wrote the description. */
   uintptr_t origin;
   char name[];
};

#define COPY(to, from, field) memcpy((void *)&(to)->field, &(from)->field, sizeof((from)->field))

void *
trefoil_describe_screen(struct pipe_screen *screen, size_t *size)
{
   const char *name = screen->get_name ? screen->get_name(screen) : "";
   *size = sizeof(struct stand_in) + strlen(name) + 1;
   struct stand_in *description = calloc(1, *size);
   if (!description)
      return NULL;

   COPY(&description->screen, screen, caps);
   COPY(&description->screen, screen, shader_caps);
   COPY(&description->screen, screen, compute_caps);
   if (screen->nir_options[MESA_SHADER_COMPUTE])
      description->options = *screen->nir_options[MESA_SHADER_COMPUTE];
   description->origin = (uintptr_t)trefoil_describe_screen;
   strcpy(description->name, name);
   return description;
}

static const char *
get_name(struct pipe_screen *screen)
{
   return ((struct stand_in *)screen)->name;
}

static void
destroy(struct pipe_screen *screen)
{
   free(screen);
}

#define RELOCATE(callback, distance)                                                               \
   if (callback)                                                                                   \
   callback = (__typeof__(callback))((uintptr_t)(callback) + (distance))

struct pipe_screen *
trefoil_create_stand_in_screen(const void *description, size_t size)
{
   struct stand_in *stand_in = malloc(size);
   if (!stand_in)
      return NULL;
   memcpy((void *)stand_in, description, size);

   /* Drivers are linked in, so their callbacks have moved as far as the rest of this binary. These
    * are the ones that passes call on a kernel, and no driver gives them any data.
    */
   nir_shader_compiler_options *options = &stand_in->options;
   const uintptr_t distance = (uintptr_t)trefoil_describe_screen - stand_in->origin;
   RELOCATE(options->lower_to_scalar_filter, distance);
   RELOCATE(options->lower_convert_alu_types, distance);
   RELOCATE(options->max_offset_shift, distance);
   options->cb_data = NULL;

   stand_in->screen.nir_options[MESA_SHADER_COMPUTE] = options;
   stand_in->screen.get_name = get_name;
   stand_in->screen.destroy = destroy;
   return &stand_in->screen;
}
