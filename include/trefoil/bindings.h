/* What bindgen reads. */
#pragma once

#include <spirv-tools/libspirv.h>

#include "compiler/glsl_types.h"
#include "compiler/nir/nir.h"
#include "compiler/nir/nir_constant_expressions.h"
#include "compiler/nir/nir_serialize.h"
#include "pipe-loader/pipe_loader.h"
#include "pipe/p_context.h"
#include "pipe/p_screen.h"
#include "pipe/p_state.h"
#include "util/disk_cache.h"
#include "util/os_misc.h"
#include "util/ralloc.h"
#include "util/set.h"
#include "util/u_surface.h"
#include "util/u_transfer.h"

#include "toolchain_config.h"
#include "trefoil/compiler.h"
#include "trefoil/gallium.h"
#include "trefoil/inlines.h"
#include "trefoil/instrument.h"
#include "trefoil/mesa_config.h"
#include "trefoil/nir.h"
