/* The screen constructors of the drivers that this Mesa was configured with. */

#include "target-helpers/drm_helper.h"
#include "target-helpers/sw_helper.h"

#include "pipe-loader/pipe_loader.h"
#include "sw/null/null_sw_winsys.h"
#include "trefoil/gallium.h"
#include "trefoil/mesa_config.h"
#include "util/driconf.h"
#include "util/u_call_once.h"
#include "util/xmlconfig.h"

#ifdef GALLIUM_LLVMPIPE
#include "gallivm/lp_bld_debug.h"
#include "gallivm/lp_bld_init.h"
#if TREFOIL_LLVMPIPE_HAS_OPENCL_ONLY
#include "gallivm/lp_bld_kernel.h"
#endif
#endif

/* What the patches do only for a frontend that asks. This must precede the first screen, whether
 * that has a DRM node or not.
 */
__attribute__((constructor)) static void
opt_in_to_patches(void)
{
#if defined(GALLIUM_LLVMPIPE) && TREFOIL_LLVMPIPE_HAS_OPENCL_ONLY
   lp_opencl_only = true;
#endif
#if defined(GALLIUM_LLVMPIPE) && TREFOIL_LLVMPIPE_HAS_WIDE_VECTORS && TREFOIL_LLVMPIPE_PACKS_16_LANES
   lp_build_prefer_wide_vectors();
#endif
#if defined(GALLIUM_ZINK) && TREFOIL_ZINK_CAN_KEEP_FFMA
   zink_keep_ffma = true;
#endif
}

void
trefoil_llvmpipe_sample_in_floats(void)
{
#ifdef GALLIUM_LLVMPIPE
   /* The first call reads the flags from the environment. */
   lp_build_init();
   gallivm_perf |= GALLIVM_PERF_NO_AOS_SAMPLING;
#endif
}

void
trefoil_probe_accelerators(struct pipe_loader_device **devices, int count)
{
#ifdef HAVE_LIBDRM
   pipe_loader_accel_probe(devices, count);
#endif
}

static const driOptionDescription nodeless_driconf[] = {
#include "pipe-loader/driinfo_gallium.h"
#ifdef GALLIUM_ZINK
#include "zink/driinfo_zink.h"
#endif
#ifdef GALLIUM_VIRGL
#include "virgl/virgl_driinfo.h.in"
#endif
};

/* Screens point to these for as long as they live. */
static driOptionCache option_info;
static struct sw_winsys *winsys;

static void
init_nodeless(void)
{
   driParseOptionInfo(&option_info, nodeless_driconf, ARRAY_SIZE(nodeless_driconf));
   winsys = null_sw_create();
}

/* The loader's software device lacks zink's options, and cannot name its driver except through
 * GALLIUM_DRIVER, so this bypasses it.
 */
struct pipe_screen *
trefoil_create_nodeless_screen(const char *driver, bool inferred)
{
   static util_once_flag once = UTIL_ONCE_FLAG_INIT;
   util_call_once(&once, init_nodeless);

   driOptionCache options = {0};
   const struct pipe_screen_config config = {
      .driver_name_is_inferred = inferred,
      .options = &options,
      .options_info = &option_info,
   };
   struct pipe_screen *screen = winsys ? sw_screen_create_named(winsys, &config, driver) : NULL;
   driDestroyOptionCache(&options);
   return screen ? debug_screen_wrap(screen) : NULL;
}
