/* Each driver reports exactly the extensions, OpenCL C features and SPIR-V capabilities that
 * features.txt lists for it.
 */
#include "harness.h"

/* From cl_khr_spirv_queries, which Debian 12's headers lack. */
#define DEVICE_SPIRV_EXTENSIONS 0x12BA
#define DEVICE_SPIRV_CAPABILITIES 0x12BB

enum { MAX_NAMES = 256 };

static struct {
   char name[CL_NAME_VERSION_MAX_NAME_SIZE];
   int is_listed;
} reported[MAX_NAMES];
static size_t num_reported;

static char *
new_name(void)
{
   CHECK(num_reported < MAX_NAMES);
   return reported[num_reported++].name;
}

#define QUERY_ARRAY(param_name, array)                                                             \
   ({                                                                                              \
      size_t size_;                                                                                \
      OK(clGetDeviceInfo(devices[0], param_name, sizeof(array), array, &size_));                   \
      size_ / sizeof(*array);                                                                      \
   })

static void
query_device(void)
{
   cl_name_version named[MAX_NAMES];
   for (size_t i = QUERY_ARRAY(CL_DEVICE_EXTENSIONS_WITH_VERSION, named); i-- > 0;)
      strcpy(new_name(), named[i].name);
   for (size_t i = QUERY_ARRAY(CL_DEVICE_OPENCL_C_FEATURES, named); i-- > 0;)
      strcpy(new_name(), named[i].name);

   const char *extensions[MAX_NAMES];
   for (size_t i = QUERY_ARRAY(DEVICE_SPIRV_EXTENSIONS, extensions); i-- > 0;)
      strcpy(new_name(), extensions[i]);

   cl_uint capabilities[MAX_NAMES];
   for (size_t i = QUERY_ARRAY(DEVICE_SPIRV_CAPABILITIES, capabilities); i-- > 0;)
      sprintf(new_name(), "capability_%u", capabilities[i]);
}

static int
mark_listed(const char *name)
{
   for (size_t i = 0; i < num_reported; i++) {
      if (!strcmp(reported[i].name, name))
         return reported[i].is_listed = 1;
   }
   return 0;
}

CASE(a_driver_reports_what_is_listed)
{
   char path[] = __FILE__ "xx";
   strcpy(strrchr(path, '.'), ".txt");
   FILE *list = fopen(path, "r");
   CHECK(list);
   query_device();

   const char *driver = getenv("RUSTICL_ENABLE");
   int differences = 0;
   for (char line[256]; fgets(line, sizeof(line), list);) {
      line[strcspn(line, "#\n")] = 0;
      const char *name = strtok(line, " ");
      for (const char *column; name && (column = strtok(NULL, " "));) {
         if (strncmp(column, driver, strlen(driver)))
            continue;
         const int is_optional = !!strchr(column, '?');
         if (!mark_listed(name) && !is_optional) {
            fprintf(stderr, "%s has lost %s\n", driver, name);
            differences++;
         }
      }
   }
   for (size_t i = 0; i < num_reported; i++) {
      if (!reported[i].is_listed) {
         fprintf(stderr, "%s has %s, which features.txt does not list\n", driver, reported[i].name);
         differences++;
      }
   }
   EQ(differences, 0);
}
