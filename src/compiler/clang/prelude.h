/* Included ahead of every OpenCL C source. No function's name may become a macro here, since
 * programs declare, define and test those names themselves.
 */
#pragma clang system_header

/* Older versions of clang lack it. */
#define CLK_UNORM_INT_101010_2 0x10E0

/* clang has set these before dialect.cpp makes `long long` the same as `long`. */
#undef __LONG_LONG_MAX__
#define __LONG_LONG_MAX__ __LONG_MAX__
#undef __SIZEOF_LONG_LONG__
#define __SIZEOF_LONG_LONG__ __SIZEOF_LONG__

/* OpenCL C 3.1 is compiled as 3.0, of which it only makes some extensions core. */
#if __OPENCL_VERSION__ >= 310 && !defined(CL_VERSION_3_1)
#define CL_VERSION_3_1 310
#endif
#if defined(__TREFOIL_OPENCL_C_3_1) && __OPENCL_C_VERSION__ == 300
#undef __OPENCL_C_VERSION__
#define __OPENCL_C_VERSION__ 310
#endif

/* spirv/clocks.rs makes instructions of these. */
#if __clang_major__ < 19
typedef unsigned __trefoil_uint2 __attribute__((ext_vector_type(2)));
#define __TREFOIL_CLOCK(scope)                                                                     \
   unsigned long __attribute__((overloadable)) clock_read_##scope(void);                           \
   __trefoil_uint2 __attribute__((overloadable)) clock_read_hilo_##scope(void);
#ifdef __opencl_c_kernel_clock_scope_device
__TREFOIL_CLOCK(device)
#endif
#ifdef __opencl_c_kernel_clock_scope_work_group
__TREFOIL_CLOCK(work_group)
#endif
#ifdef __opencl_c_kernel_clock_scope_sub_group
__TREFOIL_CLOCK(sub_group)
#endif
#endif
