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

/* The SPIR-V translator aborts on a fence whose flags, order or scope is not a constant. The widest
 * is right for any value. A const variable is one only once a condition has folded it.
 */
#define __TREFOIL_FOLDED(value) (((value) & 1 ? 1 : 0) | ((value) & 2 ? 2 : 0) | ((value) & 4 ? 4 : 0))
#define __TREFOIL_OR(value, widest) __TREFOIL_FOLDED(__builtin_choose_expr(__builtin_constant_p(value), value, widest))
#if __OPENCL_C_VERSION__ >= 200
#define __TREFOIL_FLAGS(flags) __TREFOIL_OR(flags, CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE | CLK_IMAGE_MEM_FENCE)
#else
#define __TREFOIL_FLAGS(flags) __TREFOIL_OR(flags, CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
#endif
#define barrier(flags) ((void)(flags), barrier(__TREFOIL_FLAGS(flags)))
#define mem_fence(flags) ((void)(flags), mem_fence(__TREFOIL_FLAGS(flags)))
#define read_mem_fence(flags) ((void)(flags), read_mem_fence(__TREFOIL_FLAGS(flags)))
#define write_mem_fence(flags) ((void)(flags), write_mem_fence(__TREFOIL_FLAGS(flags)))

#if __OPENCL_C_VERSION__ >= 200
#define __TREFOIL_BARRIER(function, flags, scope, ...) \
   ((void)(flags), (void)(scope), function(__TREFOIL_FLAGS(flags), __TREFOIL_OR(scope, memory_scope_device)))
#define work_group_barrier(...) __TREFOIL_BARRIER(work_group_barrier, __VA_ARGS__, memory_scope_work_group, )
#define sub_group_barrier(...) __TREFOIL_BARRIER(sub_group_barrier, __VA_ARGS__, memory_scope_sub_group, )
#define atomic_work_item_fence(flags, order, scope)                                                \
   ((void)(flags), (void)(order), (void)(scope),                                                   \
    atomic_work_item_fence(__TREFOIL_FLAGS(flags), __TREFOIL_OR(order, __ATOMIC_SEQ_CST), \
                           __TREFOIL_OR(scope, memory_scope_device)))
#endif

/* It aborts on comparing and exchanging a float or a double too, so those are passed as integers. */
#ifdef __opencl_c_generic_address_space
#if defined(cl_khr_fp64) && defined(cl_khr_int64_extended_atomics)
#define __TREFOIL_IF_DOUBLE(like, bits, otherwise) _Generic(like, double: bits, default: otherwise)
#else
#define __TREFOIL_IF_DOUBLE(like, bits, otherwise) otherwise
#endif
#define __TREFOIL_BITS(expected, value, of_float, of_double) \
   _Generic(*(expected), float: of_float(value), default: __TREFOIL_IF_DOUBLE(*(expected), of_double(value), value))
#define __TREFOIL_FLOAT_BITS(value) as_uint((float)(value))
#define __TREFOIL_DOUBLE_BITS(value) as_ulong((double)(value))
#define __TREFOIL_EXCHANGE(function, object, expected, desired, ...)                               \
   function(__TREFOIL_BITS(expected, object, (volatile atomic_uint *), (volatile atomic_ulong *)), \
            __TREFOIL_BITS(expected, expected, (uint *), (ulong *)),                               \
            __TREFOIL_BITS(expected, desired, __TREFOIL_FLOAT_BITS, __TREFOIL_DOUBLE_BITS), ##__VA_ARGS__)
#define atomic_compare_exchange_strong(...) __TREFOIL_EXCHANGE(atomic_compare_exchange_strong, __VA_ARGS__)
#define atomic_compare_exchange_weak(...) __TREFOIL_EXCHANGE(atomic_compare_exchange_weak, __VA_ARGS__)
#define atomic_compare_exchange_strong_explicit(...) __TREFOIL_EXCHANGE(atomic_compare_exchange_strong_explicit, __VA_ARGS__)
#define atomic_compare_exchange_weak_explicit(...) __TREFOIL_EXCHANGE(atomic_compare_exchange_weak_explicit, __VA_ARGS__)
#endif
