/* Calls every built-in function that the device offers, so that no user is the first to try one.
 *
 * The list is clang's own opencl-c.h, as the device preprocesses it. Every argument comes from
 * memory and every result is stored, so each call reaches the driver's back end. Other tests check
 * the values.
 *
 * By default this calls one overload of each function and a seeded share of the rest.
 * TREFOIL_TEST_FULL=1 calls them all, and OVERLOADS='sin(half*' those that match a pattern.
 */
#define _GNU_SOURCE
#include <ctype.h>
#include <fnmatch.h>
#include <stdbool.h>
#include <sys/param.h>

#include "harness.h"

#define MAX_OVERLOADS  40000
#define MAX_PARAMETERS 6
/* By default, one in this many overloads is called, as well as one of each function. */
#define SHARE          200
/* A kernel has this many calls, or fewer if they take images, pointers or long vectors. */
#define KERNEL_WEIGHT  128
#define WORK_ITEMS     4
/* The size of the largest type, long16. */
#define SLOT           128
#define UNWRITTEN      0xa5

struct overload {
   /* The whole declaration, without attributes or the names of parameters. */
   char *text;
   char *result;
   char *name;
   char *parameters[MAX_PARAMETERS];
   unsigned num_parameters;
   /* The option for the first version of OpenCL C that has it, starting from 3.0. */
   const char *language;
};

static struct overload overloads[MAX_OVERLOADS];
static unsigned num_overloads;

static const char opencl_c_3_0[] = "-cl-std=CL3.0";
/* This has overloads for each address space, where 3.0 has one for generic pointers. */
static const char opencl_c_1_2[] = "-cl-std=CL1.2";

/* Whether the text matches one of these patterns, which are separated by spaces. */
static bool
matches(const char *text, const char *patterns)
{
   char *rest = strdupa(patterns);
   for (const char *pattern; (pattern = strsep(&rest, " "));) {
      if (!fnmatch(pattern, text, 0))
         return true;
   }
   return false;
}

static char *
build_log(cl_program program)
{
   size_t size;
   OK(clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, 0, NULL, &size));
   char *log = malloc(size);
   OK(clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, size, log, NULL));
   return log;
}

/* ---- The list ---- */

/* The header of the clang that the device uses, in the directory of that version's LLVM. */
static char *
read_header(void)
{
   const int version = result_of(kernel("kernel void k(global int *o) { *o = __clang_major__; }"));
   char command[256];
   sprintf(command,
           "v=%d; config=$(command -v llvm-config-$v || command -v llvm-config$v || echo llvm-config);"
           "cat \"$(ls \"$($config --libdir)\"/clang/$v*/include/opencl-c.h | head -n 1)\"", version);
   FILE *stream = popen(command, "r");
   char *text = NULL;
   if (getdelim(&text, &(size_t){0}, 0, stream) < 0 || pclose(stream))
      FAIL("cannot find the opencl-c.h of clang %d", version);
   return text;
}

static void
blank_comments(char *text)
{
   while ((text = strchr(text, '/'))) {
      size_t length = 0;
      if (text[1] == '*') {
         length = strstr(text, "*/") + 2 - text;
      } else if (text[1] == '/') {
         while (text[length] && (text[length] != '\n' || text[length - 1] == '\\'))
            length++;
      }
      memset(text, ' ', length);
      text++;
   }
}

/* The declarations that the header's conditions leave. Each line becomes part of one string, which
 * a kernel then copies out.
 */
static char *
preprocess(const char *header, const char *language)
{
   char *source;
   size_t size;
   FILE *stream = open_memstream(&source, &size);
   fputs("constant char text[] =\n", stream);
   bool continues_directive = false;
   char *copy = strdup(header), *rest = copy;
   for (char *line; (line = strsep(&rest, "\n"));) {
      line += strspn(line, " \t");
      if (continues_directive || *line == '#') {
         if (!matches(line, "#*pragma* #*include*"))
            fprintf(stream, "%s\n", line);
         continues_directive = matches(line, "*\\\\");
      } else if (*line) {
         for (char *quote; (quote = strchr(line, '"'));)
            *quote = '\'';
         fprintf(stream, "\"%s \"\n", line);
      }
   }
   fputs(SOURCE(; kernel void k(global char *o) {
            const size_t i = get_global_id(0);
            o[i] = i < sizeof(text) ? text[i] : 0;
         }), stream);
   CHECK(!fclose(stream));

   cl_kernel k = kernel_of(build(source, language));
   cl_mem out = zeroed(size);
   ARG(k, 0, out);
   launch(k, size & ~63);
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, size, source, NO_EVENTS));
   free(copy);
   return source;
}

/* The words of a type with one space between them, and with no attribute and no name. */
static char *
parse_type(const char *text)
{
   char type[256] = "";
   bool has_base = false;
   while (*(text += strspn(text, " \t"))) {
      const size_t length = *text == '*' ? 1 : strcspn(text, " \t*");
      const char *word = strndupa(text, length);
      text += length;
      const bool is_qualifier =
         matches(word, "\\* const volatile unsigned __* read_only write_only read_write");
      if (matches(word, "__ovld __conv __cnfn __purefn") || (has_base && !is_qualifier))
         continue;
      has_base |= !is_qualifier;
      sprintf(type + strlen(type), "%s%s", *type ? " " : "", word);
   }
   return strdup(type);
}

static void
parse_declaration(char *text, const char *language)
{
   char *rest = strchr(text, '(');
   if (!rest || !strstr(text, "__ovld"))
      return;
   char *name = rest++;
   do
      *name-- = 0;
   while (isspace(*name));
   while (isalnum(name[-1]) || name[-1] == '_')
      name--;

   CHECK(num_overloads < MAX_OVERLOADS);
   struct overload *overload = &overloads[num_overloads++];
   *overload = (struct overload){.name = strdup(name), .language = language};
   *name = 0;
   overload->result = parse_type(text);

   size_t size;
   FILE *stream = open_memstream(&overload->text, &size);
   fprintf(stream, "%s(", overload->name);
   *strchr(rest, ')') = 0;
   for (const char *parameter; (parameter = strsep(&rest, ","));) {
      char *type = parse_type(parameter);
      if (!*type || !strcmp(type, "void"))
         break;
      CHECK(overload->num_parameters < MAX_PARAMETERS);
      fprintf(stream, "%s%s", overload->num_parameters ? ", " : "", type);
      overload->parameters[overload->num_parameters++] = type;
   }
   fputs(")", stream);
   CHECK(!fclose(stream));
}

static int
compare_overloads(const void *first, const void *second)
{
   const struct overload *a = first, *b = second;
   return strcmp(a->text, b->text) ?: strcmp(b->language, a->language);
}

/* Fills `overloads`, in which those of a function are together. */
static void
list_overloads(void)
{
   char *header = read_header();
   blank_comments(header);
   const char *const languages[] = {opencl_c_3_0, opencl_c_1_2};
   for (unsigned i = 0; i < 2; i++) {
      char *rest = preprocess(header, languages[i]);
      for (char *declaration; (declaration = strsep(&rest, ";"));)
         parse_declaration(declaration, languages[i]);
   }

   qsort(overloads, num_overloads, sizeof(*overloads), compare_overloads);
   unsigned count = 1;
   for (unsigned i = 1; i < num_overloads; i++) {
      if (strcmp(overloads[i].text, overloads[count - 1].text))
         overloads[count++] = overloads[i];
   }
   num_overloads = count;
   CHECK(num_overloads > 10000);
}

/* ---- Calls ---- */

static bool
takes_image(const struct overload *overload)
{
   return overload->num_parameters && matches(overload->parameters[0], "*image[123]d*_t");
}

static cl_mem
image_for(const struct overload *overload)
{
   const char *type = overload->parameters[0];
   cl_image_format format = {strstr(type, "depth") ? CL_DEPTH : CL_RGBA, CL_FLOAT};
   if (matches(overload->name, "*_imagei"))
      format.image_channel_data_type = CL_SIGNED_INT32;
   else if (matches(overload->name, "*_imageui"))
      format.image_channel_data_type = CL_UNSIGNED_INT32;
   else if (matches(overload->name, "*_imageh"))
      format.image_channel_data_type = CL_HALF_FLOAT;

   const bool is_array = strstr(type, "array");
   cl_image_desc desc = {.image_width = 2, .image_height = 2, .image_depth = 2, .image_array_size = 2};
   if (strstr(type, "buffer")) {
      desc.image_type = CL_MEM_OBJECT_IMAGE1D_BUFFER;
      desc.buffer = zeroed(SLOT);
   } else if (strstr(type, "1d")) {
      desc.image_type = is_array ? CL_MEM_OBJECT_IMAGE1D_ARRAY : CL_MEM_OBJECT_IMAGE1D;
   } else if (strstr(type, "2d")) {
      desc.image_type = is_array ? CL_MEM_OBJECT_IMAGE2D_ARRAY : CL_MEM_OBJECT_IMAGE2D;
   } else {
      desc.image_type = CL_MEM_OBJECT_IMAGE3D;
   }
   return CREATE(clCreateImage, context, CL_MEM_READ_WRITE, &format, &desc, NULL);
}

static const char *
memory_for(const char *pointer, const char *language)
{
   static const char *const spaces[] = {"global", "local", "private", "constant"};
   for (unsigned i = 0; i < 4; i++) {
      if (strstr(pointer, spaces[i]))
         return spaces[i];
   }
   if (language == opencl_c_1_2)
      return "private";
   return spaces[pick(strstr(pointer, "atomic") ? 2 : 3)];
}

/* Every number is zero, which is in range for any offset, coordinate, count or lane. */
static void
print_argument(FILE *stream, const struct overload *overload, unsigned call, unsigned index)
{
   const char *type = overload->parameters[index];
   const char *constant_or_not = pick(2) ? "" : " + *zeros";
   if (matches(type, "*image[123]d*_t"))
      fprintf(stream, "image%u", call);
   else if (matches(type, "sampler_t"))
      fputs("sampler", stream);
   else if (matches(type, "*event_t*"))
      fputs(strchr(type, '*') ? "&event" : "0", stream);
   else if (matches(type, "memory_order"))
      fprintf(stream, "memory_order_relaxed%s", constant_or_not);
   else if (matches(type, "memory_scope"))
      fprintf(stream, "memory_scope_work_group%s", constant_or_not);
   else if (matches(type, "cl_mem_fence_flags"))
      fprintf(stream, "CLK_GLOBAL_MEM_FENCE%s", constant_or_not);
   else if (strstr(overload->name, "clustered") && index == overload->num_parameters - 1)
      fputs("2u", stream); /* The size of a cluster has to be a constant. */
   else if (strchr(type, '*'))
      fprintf(stream, "(%s)%s_memory", type, memory_for(type, overload->language));
   else
      fprintf(stream, "*(global %s *)(zeros + %u)", type, index * SLOT);
}

static bool
has_value(const struct overload *overload)
{
   return !matches(overload->result, "void event_t");
}

static char *
source_for(const struct overload *const *calls, unsigned count)
{
   char *source;
   size_t size;
   FILE *stream = open_memstream(&source, &size);
   fputs("#ifdef cl_khr_fp16\n"
         "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
         "#endif\n"
         "kernel void k(global char *results, global char *zeros, global long16 *global_memory,\n"
         "              constant long16 *constant_memory, sampler_t sampler", stream);
   for (unsigned i = 0; i < count; i++) {
      if (takes_image(calls[i]))
         fprintf(stream, ", %s image%u", calls[i]->parameters[0], i);
   }
   fputs(") {\n"
         "local long16 local_memory[1];\n"
         "long16 private_memory[1] = {*global_memory};\n"
         "event_t event = async_work_group_copy(local_memory, global_memory, 1, 0);\n"
         "wait_group_events(1, &event);\n", stream);

   for (unsigned i = 0; i < count; i++) {
      if (has_value(calls[i]))
         fprintf(stream, "*(global %s *)(results + %u) = ", calls[i]->result, i * SLOT);
      fprintf(stream, "%s(", calls[i]->name);
      for (unsigned j = 0; j < calls[i]->num_parameters; j++) {
         fputs(j ? ", " : "", stream);
         print_argument(stream, calls[i], i, j);
      }
      fputs(");\n", stream);
      /* What the call has stored is read, so that a later call does not make those stores dead. */
      const bool takes_pointer = strchr(calls[i]->text, '*');
      const bool is_wide = takes_pointer && !matches(calls[i]->name, "atom* vload*");
      if (takes_pointer || !has_value(calls[i])) {
         fprintf(stream, "*(global %s *)(results + %u) = (*private_memory | *local_memory)%s;\n",
                 is_wide ? "long16" : "long", (has_value(calls[i]) ? count + i : i) * SLOT,
                 is_wide ? "" : ".s0");
      }
   }
   fputs("}\n", stream);
   CHECK(!fclose(stream));
   return source;
}

/* Builds and launches one kernel with all these calls. Returns what went wrong, or null. */
static const char *
try_calls(const struct overload *const *calls, unsigned count)
{
   const char *source = source_for(calls, count);
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   if (clBuildProgram(program, 0, NULL, calls[0]->language, NULL, NULL))
      return build_log(program);
   cl_kernel k = kernel_of(program);

   unsigned char results[2 * KERNEL_WEIGHT][SLOT], unwritten[SLOT];
   memset(results, UNWRITTEN, sizeof(results));
   memset(unwritten, UNWRITTEN, sizeof(unwritten));
   cl_mem out = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(results), results);
   unsigned arg = 0;
   ARG(k, arg++, out);
   ARG(k, arg++, zeroed(MAX_PARAMETERS * SLOT));
   ARG(k, arg++, zeroed(SLOT));
   ARG(k, arg++, zeroed(SLOT));
   ARG(k, arg++, CREATE(clCreateSampler, context, false, CL_ADDRESS_CLAMP, CL_FILTER_NEAREST));
   for (unsigned i = 0; i < count; i++) {
      if (takes_image(calls[i]))
         ARG(k, arg++, image_for(calls[i]));
   }

   const size_t size = WORK_ITEMS;
   cl_event event;
   if (clEnqueueNDRangeKernel(queue, k, 1, NULL, &size, &size, 0, NULL, &event) ||
       clWaitForEvents(1, &event))
      return reason;
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(results), results, NO_EVENTS));
   OK(clReleaseEvent(event));
   OK(clReleaseKernel(k));
   for (unsigned i = 0; i < count; i++) {
      if (!memcmp(results[i], unwritten, SLOT))
         return "it stored no result";
   }
   return NULL;
}

/* Reports each call that fails, and returns their number. */
static unsigned
count_failures(const struct overload *const *calls, unsigned count)
{
   /* If the driver crashes, this is the last line. */
   printf("%s to %s\n", calls[0]->text, calls[count - 1]->text);
   fflush(stdout);
   const char *problem = try_calls(calls, count);
   if (!problem)
      return 0;

   problem = strdup(problem);
   const unsigned half = count / 2;
   const unsigned failures =
      half ? count_failures(calls, half) + count_failures(calls + half, count - half) : 0;
   if (!failures)
      fprintf(stderr, "%u from %s, with %s: %s\n", count, calls[0]->text, calls[0]->language, problem);
   return failures ?: 1;
}

/* Back ends take more than linear time over a kernel, and a kernel may have only 8 images. */
static unsigned
weight(const struct overload *overload)
{
   if (takes_image(overload))
      return KERNEL_WEIGHT / 8;
   const char *width = strpbrk(strchr(overload->text, '('), "123456789");
   return (width ? MIN(atoi(width), 16) : 1) + (strchr(overload->text, '*') ? 8 : 0);
}

/* ---- Cases ---- */

enum family { CONVERSIONS, IMAGES, ATOMICS, GROUPS, MEMORY, DOUBLES, HALVES, FLOATS, OTHERS };

static enum family
family_of(const struct overload *overload)
{
   static const char *const patterns[] = {
      [CONVERSIONS] = "convert_*", [IMAGES] = "*image*",
      [ATOMICS] = "atom*",         [GROUPS] = "*sub_group* work_group*",
      [MEMORY] = "vload* vstore* async_* prefetch*",
      [DOUBLES] = "*(*double*",    [HALVES] = "*(*half*",
      [FLOATS] = "*(*float*",      [OTHERS] = "*",
   };
   enum family family = 0;
   while (!matches(overload->text, patterns[family]))
      family++;
   return family;
}

/* Sets `chosen` for the overloads to call. */
static void
choose(bool *chosen)
{
   const char *pattern = getenv("OVERLOADS");
   const char *full = getenv("TREFOIL_TEST_FULL");
   for (unsigned start = 0, end = 0; start < num_overloads; start = end) {
      while (end < num_overloads && !strcmp(overloads[end].name, overloads[start].name))
         end++;
      /* The cheapest of a few, since long vectors take most of the time. */
      unsigned one = start + pick(end - start);
      for (unsigned tries = 0; tries < 3; tries++) {
         const unsigned other = start + pick(end - start);
         if (weight(&overloads[other]) < weight(&overloads[one]))
            one = other;
      }
      for (unsigned i = start; i < end; i++) {
         chosen[i] = pattern ? matches(overloads[i].text, pattern)
                              : (full && !strcmp(full, "1")) || i == one || !pick(SHARE);
      }
   }
}

static void
call_family(enum family family)
{
   static bool chosen[MAX_OVERLOADS];
   list_overloads();
   choose(chosen);

   unsigned called = 0, failures = 0;
   const char *const languages[] = {opencl_c_3_0, opencl_c_1_2};
   for (unsigned language = 0; language < 2; language++) {
      const struct overload *calls[KERNEL_WEIGHT];
      unsigned count = 0, total_weight = 0;
      for (unsigned i = 0; i < num_overloads; i++) {
         const struct overload *overload = &overloads[i];
         if (!chosen[i] || overload->language != languages[language] || family_of(overload) != family)
            continue;
         if (total_weight + weight(overload) > KERNEL_WEIGHT) {
            failures += count_failures(calls, count);
            count = total_weight = 0;
         }
         calls[count++] = overload;
         total_weight += weight(overload);
         called++;
      }
      if (count)
         failures += count_failures(calls, count);
   }
   printf("called %u of all %u overloads\n", called, num_overloads);
   CHECK(called > 0);
   EQ(failures, 0);
}

CASE(conversions) { call_family(CONVERSIONS); }
CASE(images) { call_family(IMAGES); }
CASE(atomics) { call_family(ATOMICS); }
CASE(groups) { call_family(GROUPS); }
CASE(loads_stores_and_copies) { call_family(MEMORY); }
CASE(functions_of_doubles) { call_family(DOUBLES); }
CASE(functions_of_halves) { call_family(HALVES); }
CASE(functions_of_floats) { call_family(FLOATS); }
CASE(integers_and_the_rest) { call_family(OTHERS); }
