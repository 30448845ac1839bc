/* Addresses that a device may or may not have: those in a program's tables, and those of
 * cl_ext_buffer_device_address.
 */
#include "harness.h"

/* From cl_ext_buffer_device_address, which Debian 12's headers lack. */
#define MEM_DEVICE_PRIVATE_ADDRESS 0x5000
#define MEM_DEVICE_ADDRESS 0x5001
#define KERNEL_EXEC_INFO_DEVICE_PTRS 0x5002

/* `unfixed` is as on asahi, freedreno, nouveau, panfrost and v3d. */
ALSO_AS("unfixed", "llvmpipe", "TREFOIL_LAYERS=fault,validate",
        "TREFOIL_FAULT=hide=resource_get_address")
ALSO_AS("unfixed_discrete", "llvmpipe", "TREFOIL_LAYERS=fault,validate",
        "TREFOIL_FAULT=hide=resource_get_address,hide=synchronous,hide=system_svm,hide=uma")
ALSO_AS("unfixed_zink", "zink", "TREFOIL_LAYERS=fault,validate",
        "TREFOIL_FAULT=hide=resource_get_address")
CASE(constant_tables_hold_pointers)
{
   const char *source = SOURCE(
      constant int one = 1;
      constant int pair[2] = {20, 30};
      constant int *constant numbers[] = {&one, &pair[1], 0};
      constant char *constant names[] = {"ab", "cde"};
      typedef struct node { char value; constant struct node *next; } node;
      constant node tail = {4, 0};
      constant node head = {2, &tail};

      kernel void first(global int *o) { *o = 5; }

      kernel void k(global int *o, int i) {
         *o = *numbers[i] + (numbers[i + 1] ? 0 : 100) + 1000 * (names[i][1] - 'a');
         for (node copy = head; copy.next; copy = *copy.next)
            *o += 10000 * copy.next->value;
      });
   cl_program program = build(source, "");
   cl_kernel k = CREATE(clCreateKernel, program, "k");
   ARG(k, 1, 0);
   EQ(result_of(k), 41001);
   EQ(result_of(CREATE(clCreateKernel, program, "first")), 5);

   queue = CREATE(clCreateCommandQueue, context, devices[0], 0);
   ARG(k, 1, 1);
   EQ(result_of(k), 43130);

   /* A program with no kernel has nothing to bind its table with. */
   build("constant int one = 1; constant int *constant table[] = {&one};", "");
}

CASE(a_device_address_is_only_for_a_pointer_to_global_memory)
{
   cl_int (*set_address)(cl_kernel, cl_uint, cl_ulong) =
      clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgDevicePointerEXT");
   const cl_mem_properties properties[] = {MEM_DEVICE_PRIVATE_ADDRESS, CL_TRUE, 0};
   cl_mem buffer = CREATE(clCreateBufferWithProperties, context, properties, CL_MEM_COPY_HOST_PTR,
                          8, (int[]){3, 40});
   const cl_ulong address = INFO(cl_ulong, clGetMemObjectInfo, buffer, MEM_DEVICE_ADDRESS);

   cl_kernel k = kernel(SOURCE(
      kernel void k(global int *g, constant int *c, local int *l, ulong n, read_only image2d_t i,
                    sampler_t s) {}));
   const cl_ulong values[] = {address, 0, 0x15465};
   for (cl_uint index = 2; index <= 6; index++) {
      for (int i = 0; i < 3; i++)
         EQ(set_address(k, index, values[i]), CL_INVALID_ARG_INDEX);
   }
   OK(set_address(k, 0, 0x15465));

   k = kernel("kernel void k(global int *o, global int *g, constant int *c) { *o = *g + *c; }");
   OK(set_address(k, 1, address));
   OK(set_address(k, 2, address + 4));
   EQ(result_of(k), 43);
}

static cl_ulong
address_of_ints(const int *values, size_t count, cl_command_queue writer)
{
   const cl_mem_properties properties[] = {MEM_DEVICE_PRIVATE_ADDRESS, CL_TRUE, 0};
   cl_mem buffer = CREATE(clCreateBufferWithProperties, context, properties, 0, 4 * count, NULL);
   OK(clEnqueueWriteBuffer(writer, buffer, CL_TRUE, 0, 4 * count, values, NO_EVENTS));
   cl_ulong addresses[2];
   OK(clGetMemObjectInfo(buffer, MEM_DEVICE_ADDRESS, sizeof(addresses), addresses, NULL));
   return addresses[0];
}

/* With two devices, a buffer that a launch does not bind has old contents. */
static cl_command_queue
last_device_s_queue(void)
{
   return CREATE(clCreateCommandQueue, context, devices[1] ?: devices[0], 0);
}

ALSO_AS("two_devices", "zink,llvmpipe")
CASE(a_kernel_reads_back_from_the_end_of_a_buffer)
{
   cl_int (*set_address)(cl_kernel, cl_uint, cl_ulong) =
      clGetExtensionFunctionAddressForPlatform(platform, "clSetKernelArgDevicePointerEXT");
   cl_kernel k = kernel("kernel void k(global int *o, global int *end) { *o = end[-1]; }");
   OK(set_address(k, 1, address_of_ints((int[]){3, 40}, 2, last_device_s_queue()) + 8));
   EQ(result_of(k), 40);
}

ALSO_AS("two_devices", "zink,llvmpipe")
CASE(a_list_of_usm_pointers_leaves_the_list_of_device_addresses)
{
   const cl_ulong address = address_of_ints(&(int){7}, 1, last_device_s_queue());
   void *unrelated = CREATE(FUNCTION(clDeviceMemAllocINTEL), context, devices[0], NULL, 4, 0);
   cl_kernel k = kernel("kernel void k(global int *o, ulong p) { *o = *(global int *)p; }");
   ARG(k, 1, address);
   OK(clSetKernelExecInfo(k, KERNEL_EXEC_INFO_DEVICE_PTRS, sizeof(address), &address));
   OK(clSetKernelExecInfo(k, CL_KERNEL_EXEC_INFO_USM_PTRS_INTEL, sizeof(unrelated), &unrelated));
   EQ(result_of(k), 7);
}
