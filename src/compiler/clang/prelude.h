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
