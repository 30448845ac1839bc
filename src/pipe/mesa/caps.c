/* What a screen's NIR options and the host's CPU say, where there is no cap. */

#include "nir.h"
#include "pipe/p_screen.h"
#include "trefoil/gallium.h"
#include "util/u_cpu_detect.h"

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
