/* cl_intel_subgroups, in terms of Khronos's functions, so that no driver needs Intel's intrinsics.
 * Names start with two underscores, to be safe from a program's -D options.
 */

/* clc would include this only after the prelude. */
#include "opencl-c-base.h"

#define __TREFOIL_DEFINE __attribute__((__overloadable__, __internal_linkage__, __convergent__))
#define __TREFOIL_WIDTH get_max_sub_group_size()
#define __TREFOIL_LANE get_sub_group_local_id()

/* The two values of a work-item are one list, twice as long as a sub-group. */
#define __TREFOIL_FROM_SHUFFLE(type)                                                               \
   __TREFOIL_DEFINE type intel_sub_group_shuffle_xor(type __data, uint __mask)                     \
   {                                                                                               \
      return intel_sub_group_shuffle(__data, __TREFOIL_LANE ^ __mask);                             \
   }                                                                                               \
   __TREFOIL_DEFINE type intel_sub_group_shuffle_down(type __current,                              \
                                                      type __next, uint __delta)                   \
   {                                                                                               \
      uint __index = __TREFOIL_LANE + __delta;                                                     \
      type __first = intel_sub_group_shuffle(__current, __index % __TREFOIL_WIDTH);                \
      type __second = intel_sub_group_shuffle(__next, __index % __TREFOIL_WIDTH);                  \
      return __index < __TREFOIL_WIDTH ? __first : __second;                                       \
   }                                                                                               \
   __TREFOIL_DEFINE type intel_sub_group_shuffle_up(type __previous,                               \
                                                    type __current, uint __delta)                  \
   {                                                                                               \
      return intel_sub_group_shuffle_down(__previous, __current, __TREFOIL_WIDTH - __delta);       \
   }

#define __TREFOIL_SCALAR(type)                                                                     \
   __TREFOIL_DEFINE type intel_sub_group_shuffle(type __data, uint __lane)                         \
   {                                                                                               \
      return sub_group_shuffle(__data, __lane);                                                    \
   }                                                                                               \
   __TREFOIL_FROM_SHUFFLE(type)

#define __TREFOIL_VECTOR(type, low, high)                                                          \
   __TREFOIL_DEFINE type intel_sub_group_shuffle(type __data, uint __lane)                         \
   {                                                                                               \
      return (type)(intel_sub_group_shuffle(__data.low, __lane),                                   \
                    intel_sub_group_shuffle(__data.high, __lane));                                 \
   }                                                                                               \
   __TREFOIL_FROM_SHUFFLE(type)

#define __TREFOIL_ALL_SIZES(type)                                                                  \
   __TREFOIL_SCALAR(type) __TREFOIL_VECTOR(type##2, lo, hi) __TREFOIL_VECTOR(type##3, xy, z)       \
   __TREFOIL_VECTOR(type##4, lo, hi) __TREFOIL_VECTOR(type##8, lo, hi)                             \
   __TREFOIL_VECTOR(type##16, lo, hi)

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

/* A work-item's components lie a sub-group apart. */
__TREFOIL_DEFINE uint intel_sub_group_block_read(const __global uint *__p)
{
   return __p[__TREFOIL_LANE];
}

__TREFOIL_DEFINE void intel_sub_group_block_write(__global uint *__p, uint __data)
{
   __p[__TREFOIL_LANE] = __data;
}

#define __TREFOIL_BLOCK(size, smaller)                                                             \
   __TREFOIL_DEFINE uint##size intel_sub_group_block_read##size(const __global uint *__p)          \
   {                                                                                               \
      return (uint##size)(intel_sub_group_block_read##smaller(__p),                                \
                          intel_sub_group_block_read##smaller(__p + size / 2 * __TREFOIL_WIDTH));  \
   }                                                                                               \
   __TREFOIL_DEFINE void intel_sub_group_block_write##size(__global uint *__p, uint##size __data)  \
   {                                                                                               \
      intel_sub_group_block_write##smaller(__p, __data.lo);                                        \
      intel_sub_group_block_write##smaller(__p + size / 2 * __TREFOIL_WIDTH, __data.hi);           \
   }

__TREFOIL_BLOCK(2, )
__TREFOIL_BLOCK(4, 2)
__TREFOIL_BLOCK(8, 4)
