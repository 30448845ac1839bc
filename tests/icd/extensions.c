/* The extensions that are queries, or other names for core functions. */
#include "harness.h"

/* From extensions that Debian 12's headers lack. */
#define DEVICE_KERNEL_CLOCK_CAPABILITIES 0x1076
#define DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS 0x12B9
#define DEVICE_SPIRV_EXTENSIONS 0x12BA
#define DEVICE_SPIRV_CAPABILITIES 0x12BB

CASE(versioned_extensions_are_the_same_list)
{
   cl_name_version list[128];
   char names[4096];
   char joined[4096] = "";
   size_t size;
   OK(clGetDeviceInfo(devices[0], CL_DEVICE_EXTENSIONS, sizeof(names), names, NULL));
   OK(clGetDeviceInfo(devices[0], CL_DEVICE_EXTENSIONS_WITH_VERSION_KHR, sizeof(list), list,
                      &size));
   for (size_t i = 0; i < size / sizeof(*list); i++) {
      CHECK(list[i].version != 0);
      strcat(strcat(joined, i ? " " : ""), list[i].name);
   }
   CHECK(!strcmp(names, joined));
   EQ(INFO(cl_uint, clGetDeviceInfo, devices[0], CL_DEVICE_OPENCL_C_NUMERIC_VERSION_KHR),
      CL_MAKE_VERSION(1, 2, 0));
}

CASE(a_device_has_its_identity_if_it_says_so)
{
   cl_uchar uuid[CL_UUID_SIZE_KHR];
   cl_device_pci_bus_info_khr pci;
   CHECK(has_extension("cl_khr_device_uuid"));
   OK(clGetDeviceInfo(devices[0], CL_DEVICE_UUID_KHR, sizeof(uuid), uuid, NULL));
   CHECK(memcmp(uuid, (cl_uchar[CL_UUID_SIZE_KHR]){0}, sizeof(uuid)));
   EQ(clGetDeviceInfo(devices[0], CL_DEVICE_PCI_BUS_INFO_KHR, sizeof(pci), &pci, NULL),
      has_extension("cl_khr_pci_bus_info") ? CL_SUCCESS : CL_INVALID_VALUE);
}

CASE(spirv_queries_list_the_basics)
{
   const char *names[32];
   cl_uint capabilities[64];
   cl_uint has_kernel = 0;
   size_t size;
   CHECK(!strcmp(
      INFO(const char *, clGetDeviceInfo, devices[0], DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS),
      "OpenCL.std"));
   OK(clGetDeviceInfo(devices[0], DEVICE_SPIRV_EXTENSIONS, sizeof(names), names, &size));
   CHECK(size != 0 && !strncmp(names[size / sizeof(*names) - 1], "SPV_", 4));
   OK(clGetDeviceInfo(devices[0], DEVICE_SPIRV_CAPABILITIES, sizeof(capabilities), capabilities,
                      &size));
   for (size_t i = 0; i < size / sizeof(*capabilities); i++)
      has_kernel |= capabilities[i] == 6;
   CHECK(has_kernel);
}

CASE(a_queue_takes_properties_and_a_priority)
{
   const cl_queue_properties_khr low[] = {CL_QUEUE_PRIORITY_KHR, CL_QUEUE_PRIORITY_LOW_KHR, 0};
   const cl_queue_properties_khr timed[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0};
   queue = CREATE(FUNCTION(clCreateCommandQueueWithPropertiesKHR), context, devices[0],
                  has_extension("cl_khr_priority_hints") ? low : timed);
   EQ(result_of(kernel("kernel void k(global int *o) { *o = 3; }")), 3);
}

CASE(a_module_with_no_wrap_decorations_runs)
{
   /* A binary's SPIR-V lies between 24 bytes of header and a checksum. clang marks signed sums as
    * not wrapping. */
   cl_program compiled = build("kernel void k(global int *o) { *o = *o + 9; }", "");
   const size_t size = INFO(size_t, clGetProgramInfo, compiled, CL_PROGRAM_BINARY_SIZES);
   char *binary = malloc(size);
   OK(clGetProgramInfo(compiled, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL));
   size_t decorations = 0;
   for (const cl_uint *word = (cl_uint *)binary; word + 3 < (cl_uint *)(binary + size); word++)
      decorations += word[0] == (3 << 16 | 71) && word[2] == 4469;
   CHECK(decorations);

   cl_program program = CREATE(FUNCTION(clCreateProgramWithILKHR), context, binary + 24, size - 28);
   OK(clBuildProgram(program, 0, NULL, "", NULL, NULL));
   EQ(result_of(kernel_of(program)), 9);
}

CASE(arm_s_shared_virtual_memory_is_the_core_one)
{
   CHECK(has_extension("cl_arm_shared_virtual_memory"));
   cl_kernel k = kernel("kernel void k(global int *p) { p[1] += p[0]; }");
   int *shared = FUNCTION(clSVMAllocARM)(context, CL_MEM_READ_WRITE, 16, 0);
   int copy[2];
   OK(FUNCTION(clEnqueueSVMMemFillARM)(queue, shared, &(int){21}, 4, 16, NO_EVENTS));
   OK(FUNCTION(clSetKernelArgSVMPointerARM)(k, 0, shared));
   OK(FUNCTION(clSetKernelExecInfoARM)(k, CL_KERNEL_EXEC_INFO_SVM_PTRS_ARM, sizeof(shared),
                                       &shared));
   launch(k, 1);
   OK(FUNCTION(clEnqueueSVMMapARM)(queue, CL_TRUE, CL_MAP_READ, shared, 16, NO_EVENTS));
   EQ(shared[1], 42);
   OK(FUNCTION(clEnqueueSVMUnmapARM)(queue, shared, NO_EVENTS));
   cl_event copied;
   OK(FUNCTION(clEnqueueSVMMemcpyARM)(queue, CL_TRUE, copy, shared, sizeof(copy), 0, NULL, &copied));
   EQ(INFO(cl_uint, clGetEventInfo, copied, CL_EVENT_COMMAND_TYPE), CL_COMMAND_SVM_MEMCPY_ARM);
   EQ(copy[1], 42);
   FUNCTION(clSVMFreeARM)(context, shared);
}

static void CL_CALLBACK
note_freed(cl_command_queue own, cl_uint count, void *pointers[], void *last)
{
   CHECK(own == queue);
   *(void **)last = pointers[count - 1];
}

CASE(arm_s_shared_virtual_memory_is_freed_in_order)
{
   void *pointer = FUNCTION(clSVMAllocARM)(context, CL_MEM_READ_WRITE, 16, 0);
   void *given = NULL;
   OK(FUNCTION(clEnqueueSVMFreeARM)(queue, 1, &pointer, note_freed, &given, NO_EVENTS));
   OK(clFinish(queue));
   CHECK(given == pointer);

   /* Only a callback was notified, so the allocation is still there until the gate opens. */
   cl_event gate = CREATE(clCreateUserEvent, context);
   cl_mem over = CREATE(clCreateBuffer, context, CL_MEM_USE_HOST_PTR, 16, pointer);
   OK(FUNCTION(clEnqueueSVMFreeARM)(queue, 1, &pointer, NULL, NULL, 1, &gate, NULL));
   CHECK(INFO(cl_bool, clGetMemObjectInfo, over, CL_MEM_USES_SVM_POINTER_ARM));
   OK(clSetUserEventStatus(gate, CL_COMPLETE));
   OK(clFinish(queue));
   CHECK(!INFO(cl_bool, clGetMemObjectInfo, over, CL_MEM_USES_SVM_POINTER_ARM));
}

CASE(assumptions_and_expectations_change_no_result)
{
   CHECK(has_extension("cl_khr_expect_assume"));
   cl_kernel k = kernel(SOURCE(kernel void k(global int *o, int n) {
      __builtin_assume(n > 0 && n % 4 == 0);
      *o = __builtin_expect(n, 4) == 4 ? -1 : n / 4;
   }));
   ARG(k, 1, 28);
   EQ(result_of(k), 7);
}

CASE(atomics_and_byte_stores_by_their_extension_names)
{
   EQ(result_of(kernel("#pragma OPENCL EXTENSION cl_khr_byte_addressable_store : enable\n"
                       "#pragma OPENCL EXTENSION cl_khr_global_int32_base_atomics : enable\n"
                       "#pragma OPENCL EXTENSION cl_khr_global_int32_extended_atomics : enable\n"
                       "#pragma OPENCL EXTENSION cl_khr_local_int32_base_atomics : enable\n"
                       "#pragma OPENCL EXTENSION cl_khr_local_int32_extended_atomics : enable\n"
                       "kernel void k(global int *o) { local int l; atom_xchg(&l, 1); "
                       "atom_max(&l, 6);"
                       "((global char *)o)[1] = 1; atom_add(o, atom_add(&l, 0)); atom_or(o, "
                       "16); }")),
      256 + 6 + 16);
}

CASE(each_kernel_clock_moves_on)
{
   EQ(INFO(cl_bitfield, clGetDeviceInfo, devices[0], DEVICE_KERNEL_CLOCK_CAPABILITIES), 7);
   cl_kernel k = kernel(SOURCE(kernel void k(global int *o) {
      const ulong device = clock_read_device(), group = clock_read_work_group();
      const uint2 halves = clock_read_hilo_sub_group();
      for (int i = 0; i < 10000; i++)
         atomic_inc(o);
      *o = (clock_read_device() > device) + (clock_read_work_group() > group) +
           (clock_read_sub_group() > upsample(halves.y, halves.x));
   }));
   EQ(result_of(k), 3);
}
