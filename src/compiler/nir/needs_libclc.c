/* Whether a module needs libclc, which takes longer to load than most kernels take to compile. */

#include "compiler/spirv/OpenCL.std.h"
#include "compiler/spirv/spirv.h"
#include "trefoil/nir.h"

#define HEADER_WORDS 5

/* The built-ins that spirv_to_nir builds by itself for every driver, as of Mesa 26.1's
 * vtn_opencl.c.
 */
static bool
is_native(uint32_t op)
{
   switch (op) {
   case OpenCLstd_Fabs:
   case OpenCLstd_SAbs:
   case OpenCLstd_UAbs:
   case OpenCLstd_SAbs_diff:
   case OpenCLstd_UAbs_diff:
   case OpenCLstd_SAdd_sat:
   case OpenCLstd_UAdd_sat:
   case OpenCLstd_SSub_sat:
   case OpenCLstd_USub_sat:
   case OpenCLstd_SHadd:
   case OpenCLstd_UHadd:
   case OpenCLstd_SRhadd:
   case OpenCLstd_URhadd:
   case OpenCLstd_SMin:
   case OpenCLstd_UMin:
   case OpenCLstd_SMax:
   case OpenCLstd_UMax:
   case OpenCLstd_SClamp:
   case OpenCLstd_UClamp:
   case OpenCLstd_SMul_hi:
   case OpenCLstd_UMul_hi:
   case OpenCLstd_SMad_hi:
   case OpenCLstd_UMad_hi:
   case OpenCLstd_SMul24:
   case OpenCLstd_UMul24:
   case OpenCLstd_SMad24:
   case OpenCLstd_UMad24:
   case OpenCLstd_Clz:
   case OpenCLstd_Ctz:
   case OpenCLstd_Popcount:
   case OpenCLstd_Rotate:
   case OpenCLstd_S_Upsample:
   case OpenCLstd_U_Upsample:
   case OpenCLstd_Ceil:
   case OpenCLstd_Floor:
   case OpenCLstd_Trunc:
   case OpenCLstd_Rint:
   case OpenCLstd_Round:
   case OpenCLstd_Fmin:
   case OpenCLstd_Fmax:
   case OpenCLstd_FMin_common:
   case OpenCLstd_FMax_common:
   case OpenCLstd_FClamp:
   case OpenCLstd_Copysign:
   case OpenCLstd_Sign:
   case OpenCLstd_Mix:
   case OpenCLstd_Mad:
   case OpenCLstd_Sqrt:
   case OpenCLstd_Rsqrt:
   case OpenCLstd_Cross:
   case OpenCLstd_Normalize:
   case OpenCLstd_Bitselect:
   case OpenCLstd_Select:
   case OpenCLstd_Shuffle:
   case OpenCLstd_Shuffle2:
   case OpenCLstd_Native_cos:
   case OpenCLstd_Native_sin:
   case OpenCLstd_Native_tan:
   case OpenCLstd_Native_divide:
   case OpenCLstd_Native_recip:
   case OpenCLstd_Native_exp:
   case OpenCLstd_Native_exp2:
   case OpenCLstd_Native_exp10:
   case OpenCLstd_Native_log:
   case OpenCLstd_Native_log2:
   case OpenCLstd_Native_log10:
   case OpenCLstd_Native_powr:
   case OpenCLstd_Native_sqrt:
   case OpenCLstd_Native_rsqrt:
   case OpenCLstd_Vloadn:
   case OpenCLstd_Vload_half:
   case OpenCLstd_Vload_halfn:
   case OpenCLstd_Vloada_halfn:
   case OpenCLstd_Vstoren:
   case OpenCLstd_Vstore_half:
   case OpenCLstd_Vstore_halfn:
   case OpenCLstd_Vstorea_halfn:
   case OpenCLstd_Vstore_half_r:
   case OpenCLstd_Vstore_halfn_r:
   case OpenCLstd_Vstorea_halfn_r:
   case OpenCLstd_Prefetch:
      return true;
   default:
      return false;
   }
}

bool
trefoil_spirv_needs_libclc(const struct clc_binary *spirv)
{
   const uint32_t *words = spirv->data;
   const size_t size = spirv->size / 4;

   size_t at = HEADER_WORDS;
   while (at < size) {
      const SpvOp op = words[at] & SpvOpCodeMask;
      const size_t count = words[at] >> SpvWordCountShift;
      if (count == 0 || count > size - at)
         break;
      if (op == SpvOpGroupAsyncCopy ||
          (op == SpvOpExtInst && count > 4 && !is_native(words[at + 4])))
         return true;
      at += count;
   }
   return false;
}
