/* Builds and runs one small kernel, so that the whole process can be timed. The result is checked.
 * Prints the library and the device that answered, since some loaders ignore OCL_ICD_VENDORS.
 */
#define _GNU_SOURCE
#include <dlfcn.h>

#include "host.h"

static void
identify(void)
{
   /* Every object begins with a pointer to its library's dispatch table. */
   void **dispatch = *(void ***)platform;
   void *get_platform_info = dispatch[1];
   Dl_info library;
   if (!dladdr(get_platform_info, &library))
      FAIL("the platform belongs to no library");

   char name[256];
   OK(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof(name), name, NULL));
   printf("%s\n%s\n", library.dli_fname, name);
}

int
main(void)
{
   open_device();
   cl_kernel kernel = build_kernel(ADD_THREE_SOURCE, "add_three");
   cl_mem sums = new_sums();
   ARG(kernel, 0, sums);
   ARG(kernel, 1, (cl_int)7);
   ARG(kernel, 2, (cl_short)-3);
   ARG(kernel, 3, (cl_char)-1);
   OK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &small_launch, NULL, NO_EVENTS));
   check_sums(queue, sums, 3);
   identify();
   return 0;
}
