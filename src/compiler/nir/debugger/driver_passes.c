/* NIR_SKIP and NIR_DEBUG=print, changed while the process runs. Both need Mesa's assertions. */

#include "machine.h"

/* Each file that runs a pass keeps the pointer that getenv() first gave it. */
void
trefoil_skip_nir_pass(const char *name)
{
   char *list = getenv("NIR_SKIP");
   if (!list || strlen(name) > strlen(list))
      return;
   memset(list, ',', strlen(list));
   memcpy(list, name, strlen(name));
}

bool
trefoil_print_nir_passes(bool is_on)
{
#ifdef NDEBUG
   return false;
#else
   nir_debug_print_shader[MESA_SHADER_COMPUTE] = is_on;
   nir_debug_print_shader[MESA_SHADER_KERNEL] = is_on;
   fflush(stdout);
   return true;
#endif
}
