/* Included ahead of every OpenCL C source. */
#pragma clang system_header

/* SPIR-V reads a work-item function's value from a 3-vector, and leaves other dimensions undefined.
 * OpenCL C defines them. With a constant dimension the test folds away.
 */
#define __TREFOIL_BOUNDED(function, beyond)                                                        \
   __attribute__((overloadable, internal_linkage)) __SIZE_TYPE__ __trefoil_##function(unsigned axis) \
   {                                                                                               \
      __SIZE_TYPE__ value = function(axis < 3 ? axis : 0);                                         \
      return axis < 3 ? value : beyond;                                                            \
   }

__TREFOIL_BOUNDED(get_global_id, 0)
#define get_global_id __trefoil_get_global_id
__TREFOIL_BOUNDED(get_global_offset, 0)
#define get_global_offset __trefoil_get_global_offset
__TREFOIL_BOUNDED(get_global_size, 1)
#define get_global_size __trefoil_get_global_size
__TREFOIL_BOUNDED(get_group_id, 0)
#define get_group_id __trefoil_get_group_id
__TREFOIL_BOUNDED(get_local_id, 0)
#define get_local_id __trefoil_get_local_id
__TREFOIL_BOUNDED(get_local_size, 1)
#define get_local_size __trefoil_get_local_size
__TREFOIL_BOUNDED(get_num_groups, 1)
#define get_num_groups __trefoil_get_num_groups

#if __OPENCL_C_VERSION__ >= 200
__TREFOIL_BOUNDED(get_enqueued_local_size, 1)
#define get_enqueued_local_size __trefoil_get_enqueued_local_size
#endif

#undef __TREFOIL_BOUNDED

/* Older versions of clang lack it. */
#define CLK_UNORM_INT_101010_2 0x10E0

/* Older versions of the SPIR-V translator know only the unpacked forms, and abort on
 * as_uchar4() of a constant.
 */
#define __TREFOIL_BYTES(type, word) convert_##type((uint4)((uint)(word)) >> (uint4)(0, 8, 16, 24))
#define dot_4x8packed_uu_uint(a, b) dot(__TREFOIL_BYTES(uchar4, a), __TREFOIL_BYTES(uchar4, b))
#define dot_4x8packed_ss_int(a, b) dot(__TREFOIL_BYTES(char4, a), __TREFOIL_BYTES(char4, b))
#define dot_4x8packed_us_int(a, b) dot(__TREFOIL_BYTES(uchar4, a), __TREFOIL_BYTES(char4, b))
#define dot_4x8packed_su_int(a, b) dot(__TREFOIL_BYTES(char4, a), __TREFOIL_BYTES(uchar4, b))
#define dot_acc_sat_4x8packed_uu_uint(a, b, sum) dot_acc_sat(__TREFOIL_BYTES(uchar4, a), __TREFOIL_BYTES(uchar4, b), (uint)(sum))
#define dot_acc_sat_4x8packed_ss_int(a, b, sum) dot_acc_sat(__TREFOIL_BYTES(char4, a), __TREFOIL_BYTES(char4, b), (int)(sum))
#define dot_acc_sat_4x8packed_us_int(a, b, sum) dot_acc_sat(__TREFOIL_BYTES(uchar4, a), __TREFOIL_BYTES(char4, b), (int)(sum))
#define dot_acc_sat_4x8packed_su_int(a, b, sum) dot_acc_sat(__TREFOIL_BYTES(char4, a), __TREFOIL_BYTES(uchar4, b), (int)(sum))
