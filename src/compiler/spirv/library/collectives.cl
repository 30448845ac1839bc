/* The functions of a work-group, through local memory. */

static uint linear_id(uint x, uint y, uint z)
{
   return (z * (uint)get_local_size(1) + y) * (uint)get_local_size(0) + x;
}

#define OWN_ID linear_id(get_local_id(0), get_local_id(1), get_local_id(2))

#define BROADCAST(name, T)                                                       \
   T name(local uint *memory, T value, uint x, uint y, uint z)                   \
   {                                                                             \
      local T *slot = (local T *)memory;                                         \
      if (OWN_ID == linear_id(x, y, z))                                          \
         *slot = value;                                                          \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      value = *slot;                                                             \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      return value;                                                              \
   }

/* How many slots, from the first, go into a work-item's result. */
#define REDUCE(id, size) (size)
#define INCLUSIVE_SCAN(id, size) ((id) + 1)
#define EXCLUSIVE_SCAN(id, size) (id)

/* The first few work-items each scan a run of slots, and then every work-item joins the runs that
 * it needs. That takes three barriers whatever the size, and assumes nothing about sub-groups. An
 * odd run keeps those work-items in different banks.
 */
#define RUN 33
#define ADD(a, b) ((a) + (b))
#define COMBINE(name, T, operator, identity, operation)                          \
   T name(local uint *memory, T value)                                           \
   {                                                                             \
      local T *slots = (local T *)memory;                                        \
      const uint id = OWN_ID, size = linear_id(0, 0, get_local_size(2));         \
      slots[id] = value;                                                         \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      for (uint i = id * RUN + 1; i < min(size, id * RUN + RUN); i++)            \
         slots[i] = operator(slots[i - 1], slots[i]);                            \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      const uint count = operation(id, size);                                    \
      value = count ? slots[count - 1] : (T)(identity);                          \
      for (uint end = RUN; end < count; end += RUN)                              \
         value = operator(slots[end - 1], value);                                \
      barrier(CLK_LOCAL_MEM_FENCE);                                              \
      return value;                                                              \
   }
