/* cl_intel_subgroups, in terms of Khronos's functions, so that no driver needs Intel's intrinsics. */

/* clc includes it after this file. */
#include "opencl-c-base.h"

#define __TREFOIL_DEFINE __attribute__((overloadable, internal_linkage, convergent))
#define __TREFOIL_WIDTH get_max_sub_group_size()
#define __TREFOIL_LANE get_sub_group_local_id()

/* The two values of an item are one list, twice as long as a sub-group. */
#define __TREFOIL_FROM_SHUFFLE(type)                                                               \
   __TREFOIL_DEFINE type intel_sub_group_shuffle_xor(type data, uint mask)                         \
   {                                                                                               \
      return intel_sub_group_shuffle(data, __TREFOIL_LANE ^ mask);                                 \
   }                                                                                               \
   __TREFOIL_DEFINE type intel_sub_group_shuffle_down(type current, type next, uint delta)         \
   {                                                                                               \
      uint index = __TREFOIL_LANE + delta;                                                         \
      type first = intel_sub_group_shuffle(current, index % __TREFOIL_WIDTH);                      \
      type second = intel_sub_group_shuffle(next, index % __TREFOIL_WIDTH);                        \
      return index < __TREFOIL_WIDTH ? first : second;                                             \
   }                                                                                               \
   __TREFOIL_DEFINE type intel_sub_group_shuffle_up(type previous, type current, uint delta)       \
   {                                                                                               \
      return intel_sub_group_shuffle_down(previous, current, __TREFOIL_WIDTH - delta);             \
   }

#define __TREFOIL_SCALAR(type)                                                                     \
   __TREFOIL_DEFINE type intel_sub_group_shuffle(type data, uint lane) { return sub_group_shuffle(data, lane); } \
   __TREFOIL_FROM_SHUFFLE(type)

#define __TREFOIL_VECTOR(type, low, high)                                                          \
   __TREFOIL_DEFINE type intel_sub_group_shuffle(type data, uint lane)                             \
   {                                                                                               \
      return (type)(intel_sub_group_shuffle(data.low, lane), intel_sub_group_shuffle(data.high, lane)); \
   }                                                                                               \
   __TREFOIL_FROM_SHUFFLE(type)

#define __TREFOIL_ALL_SIZES(type)                                                                  \
   __TREFOIL_SCALAR(type) __TREFOIL_VECTOR(type##2, lo, hi) __TREFOIL_VECTOR(type##3, xy, z)       \
   __TREFOIL_VECTOR(type##4, lo, hi) __TREFOIL_VECTOR(type##8, lo, hi) __TREFOIL_VECTOR(type##16, lo, hi)

__TREFOIL_ALL_SIZES(float)
__TREFOIL_ALL_SIZES(int)
__TREFOIL_ALL_SIZES(uint)
#ifdef __opencl_c_int64
__TREFOIL_SCALAR(long)
__TREFOIL_SCALAR(ulong)
#endif
#if defined(cl_khr_fp64) && __OPENCL_C_VERSION__ >= 120
__TREFOIL_SCALAR(double)
#endif
#ifdef cl_khr_fp16
#pragma OPENCL EXTENSION cl_khr_fp16 : enable
__TREFOIL_SCALAR(half)
#pragma OPENCL EXTENSION cl_khr_fp16 : disable
#endif

/* An item's components lie a sub-group apart. */
__TREFOIL_DEFINE uint intel_sub_group_block_read(const __global uint *p) { return p[__TREFOIL_LANE]; }
__TREFOIL_DEFINE void intel_sub_group_block_write(__global uint *p, uint data) { p[__TREFOIL_LANE] = data; }

#define __TREFOIL_BLOCK(size, smaller)                                                             \
   __TREFOIL_DEFINE uint##size intel_sub_group_block_read##size(const __global uint *p)            \
   {                                                                                               \
      return (uint##size)(intel_sub_group_block_read##smaller(p),                                  \
                          intel_sub_group_block_read##smaller(p + size / 2 * __TREFOIL_WIDTH));    \
   }                                                                                               \
   __TREFOIL_DEFINE void intel_sub_group_block_write##size(__global uint *p, uint##size data)      \
   {                                                                                               \
      intel_sub_group_block_write##smaller(p, data.lo);                                            \
      intel_sub_group_block_write##smaller(p + size / 2 * __TREFOIL_WIDTH, data.hi);               \
   }

__TREFOIL_BLOCK(2, )
__TREFOIL_BLOCK(4, 2)
__TREFOIL_BLOCK(8, 4)
