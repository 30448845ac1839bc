/* What a screen's NIR options and the host's CPU say, where there is no cap. */

#include "nir.h"
#include "pipe/p_screen.h"
#include "trefoil/gallium.h"
#include "util/u_cpu_detect.h"

bool
trefoil_has_native_fp64(const struct pipe_screen *screen)
{
   const nir_shader_compiler_options *options = screen->nir_options[MESA_SHADER_COMPUTE];
   return screen->caps.doubles && options &&
          !(options->lower_doubles_options & nir_lower_fp64_full_software);
}

bool
trefoil_gallivm_rounds_doubles(bool is_patched, uint32_t lanes)
{
   const struct util_cpu_caps_t *cpu = util_get_cpu_caps();
   if (is_patched && cpu->has_sse4_1)
      return true;

   /* gallivm needs one instruction that rounds a double for each lane. */
   return (cpu->has_avx512f && lanes <= 8) || cpu->has_neon;
}

bool
trefoil_host_has_fma(void)
{
   return DETECT_ARCH_AARCH64 || util_get_cpu_caps()->has_fma;
}
