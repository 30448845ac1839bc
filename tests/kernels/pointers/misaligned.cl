// Private and local pointers that are cast to a type whose alignment they lack. Each work-item
// fills its bytes, and copies a T from `id + 1` to `15 - id`. `n` is zero.
// run: private_ushort -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: private_float -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: private_ulong -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: private_uchar4 -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: private_uint4 -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: local_ushort -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: local_float -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: local_ulong -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: local_uchar4 -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: local_uint4 -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: local_argument -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: private_from_integer -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: local_from_integer -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: private_from_memory -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: local_from_memory -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// run: generic_uint --options=-cl-std=CL3.0 -g 8 -l 8 1*256 0 3 256 --expect wrong=0*256
// also on llvmpipe: TREFOIL_LOWER=narrow_memory,scratch
#define CAST(P, at) ((P)(bytes + (at)))
#define INTEGER(P, at) ((P)((size_t)bytes + (at)))
#define MEMORY(P, at) ((P[]){(P)(bytes + (at)), 0})[n]
#define KERNEL(name, T, SPACE, BYTES, POINTER)                                          \
   kernel void name(global uchar *wrong, int n, local uchar *odd, local uchar *argument) { \
      const int id = get_local_id(0);                                                   \
      local uchar tile[8 * 32];                                                         \
      private uchar own[32];                                                            \
      SPACE uchar *bytes = BYTES;                                                       \
      for (int i = n; i < 32; i++) bytes[i] = i + id;                                   \
      const T value = *POINTER(SPACE T *, id + 1);                                      \
      *POINTER(SPACE T *, 15 - id) = value;                                             \
      for (int i = n; i < 32; i++) {                                                    \
         const uint within = i - (15 - id);                                             \
         wrong[32 * id + i] = bytes[i] - id - (within < sizeof(T) ? id + 1 + within : i); \
      }                                                                                 \
   }
KERNEL(private_ushort, ushort, private, own, CAST)
KERNEL(private_float, float, private, own, CAST)
KERNEL(private_ulong, ulong, private, own, CAST)
KERNEL(private_uchar4, uchar4, private, own, CAST)
KERNEL(private_uint4, uint4, private, own, CAST)
KERNEL(local_ushort, ushort, local, tile + 32 * id, CAST)
KERNEL(local_float, float, local, tile + 32 * id, CAST)
KERNEL(local_ulong, ulong, local, tile + 32 * id, CAST)
KERNEL(local_uchar4, uchar4, local, tile + 32 * id, CAST)
KERNEL(local_uint4, uint4, local, tile + 32 * id, CAST)
KERNEL(local_argument, uint, local, argument + 32 * id, CAST)
KERNEL(private_from_integer, uint, private, own, INTEGER)
KERNEL(local_from_integer, uint, local, tile + 32 * id, INTEGER)
KERNEL(private_from_memory, uint, private, own, MEMORY)
KERNEL(local_from_memory, uint, local, tile + 32 * id, MEMORY)
#ifdef __opencl_c_generic_address_space
KERNEL(generic_uint, uint, , id % 2 ? (uchar *)own : (uchar *)tile + 32 * id, CAST)
#endif
