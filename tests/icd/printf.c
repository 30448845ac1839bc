/* What kernels print. */
#include <sys/resource.h>

#include "harness.h"

RUN_ON("llvmpipe", "zink", "softpipe")

/* What has been written to a stream, which is a temporary file. */
static char *
contents(FILE *stream)
{
   const size_t size = lseek(fileno(stream), 0, SEEK_END);
   char *text = calloc(size + 1, 1);
   EQ(pread(fileno(stream), text, size, 0), size);
   return text;
}

static char *
printed_by(cl_kernel k, size_t items)
{
   FILE *own = stdout, *capture = stdout = tmpfile();
   launch(k, items);
   OK(clFinish(queue));
   stdout = own;
   return contents(capture);
}

static void
check_prints(cl_kernel k, const char *expected)
{
   const char *text = printed_by(k, 1);
   if (strcmp(text, expected))
      FAIL("the kernel printed\n%s\nand not\n%s", text, expected);
}

/* Each vector is between arguments of two bytes and of four. */
static void
check_vectors(const char *type, const char *conversion)
{
   static const int widths[] = {2, 3, 4, 8, 16};
   char source[4096] = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable\nkernel void k() {";
   char expected[1024] = "";
   for (int i = 0; i < 5; i++) {
      char components[64] = "1";
      for (int value = 2; value <= widths[i]; value++)
         sprintf(strchr(components, 0), ",%d", value);
      sprintf(strchr(source, 0),
              "printf(\"%%v2hhu %%v%d%s %%v2hhd %%d\\n\", (uchar2)(200, 9), (%s%d)(%s), (char2)-8, 77);",
              widths[i], conversion, type, widths[i], components);
      sprintf(strchr(expected, 0), "200,9 %s -8,-8 77\n", components);
   }
   check_prints(kernel(strcat(source, "}")), expected);
}

CASE(vectors_of_every_size_and_width)
{
   check_vectors("char", "hhd");
   check_vectors("ushort", "hu");
   check_vectors("int", "hld");
   check_vectors("ulong", "lu");
   check_vectors("float", "hlg");
}

CASE(vectors_of_halves_and_doubles)
{
   SKIP_UNLESS(has_extension("cl_khr_fp16") && has_extension("cl_khr_fp64"), "softpipe");
   check_vectors("half", "hg");
   check_vectors("double", "lg");
}

CASE(a_pointer_inside_a_literal)
{
   check_prints(kernel(SOURCE(
      constant char path[] = "lib/file";
      kernel void k() {
         printf("%s|%s|%5.2s|%s|%d%%s\n", &"lib/file"[4], path + 8, path + 1, "", 3);
         printf(&"skipped %d\n"[8], 5);
      })), "file||   ib||3%s\n5\n");
}

CASE(strings_that_are_chosen_at_run_time)
{
   cl_kernel k = kernel(SOURCE(
      constant char rows[2][4] = {"one", {'f', 'o', 'u', 'r'}};
      constant char *constant names[] = {"zero", "seventeen", 0};
      void say(constant char *format, constant char *word, int n) { printf(format, word, n); }
      kernel void k(constant char *given, global char *shared, int one) {
         char own[] = {'a' + one, 'c', 0};
         printf("%s %s %d [%s]\n", one ? "yes" : "no", names[one], 4, names[2 * one]);
         printf("%.4s %-6s|%s %s %s\n", rows[one], rows[0], given + one, shared, own);
         say(one ? "%s=%d\n" : "", "n", 6);
      }));
   cl_mem text = CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, 8, "a text\0");
   ARG(k, 0, text);
   ARG(k, 1, text);
   ARG(k, 2, 1);
   check_prints(k, "yes seventeen 4 []\nfour one   | text a text bc\nn=6\n");
}

/* Each call's record takes 72 bytes. The kernel counts the calls that fail. */
static cl_kernel
chatty_kernel(cl_mem failures)
{
   cl_kernel k = kernel(SOURCE(kernel void k(global int *failures) {
      if (printf("%d %v16hld\n", (int)get_global_id(0), (int16)7))
         atomic_inc(failures);
   }));
   ARG(k, 0, failures);
   return k;
}

/* Fails unless each line is whole, and from another work-item. */
static size_t
count_lines(char *text, size_t items)
{
   char *seen = calloc(items, 1);
   size_t lines = 0;
   for (char *line = strtok(text, "\n"); line; line = strtok(NULL, "\n"), lines++) {
      const size_t id = strtoul(line, &line, 10);
      CHECK(id < items && !seen[id]++ && !strcmp(line, " 7,7,7,7,7,7,7,7,7,7,7,7,7,7,7,7"));
   }
   return lines;
}

CASE(a_software_driver_loses_nothing)
{
   cl_mem failures = zeroed(4);
   cl_kernel k = chatty_kernel(failures);
   const size_t launches[] = {3, 40000, 2000, 1};
   for (int i = 0; i < 4; i++)
      EQ(count_lines(printed_by(k, launches[i]), launches[i]), launches[i]);
   EQ(read_int(failures, 0), 0);
}

CASE(a_short_output_takes_little_memory)
{
   struct rusage before, after;
   check_usable();
   getrusage(RUSAGE_SELF, &before);
   check_prints(kernel("kernel void k() { printf(\"short\"); }"), "short");
   getrusage(RUSAGE_SELF, &after);
   CHECK(after.ru_maxrss - before.ru_maxrss < 64 << 10);
}

BARE_CASE(a_full_buffer_drops_whole_records_and_says_how_many)
{
   const size_t items = 20000, kept = ((1 << 20) - 16) / 72;
   setenv("TREFOIL_LAYERS", "fault", 1);
   setenv("TREFOIL_FAULT", "max_mem_alloc_size=1048576", 1);
   set_up();
   cl_mem failures = zeroed(4);
   cl_kernel k = chatty_kernel(failures);

   const int own_stderr = dup(STDERR_FILENO);
   FILE *messages = tmpfile();
   dup2(fileno(messages), STDERR_FILENO);
   char *full = printed_by(k, items), *next = printed_by(k, 3);
   dup2(own_stderr, STDERR_FILENO);

   EQ(count_lines(full, items), kept);
   EQ(count_lines(next, 3), 3);
   EQ(read_int(failures, 0), items - kept);
   HAS(contents(messages), "5437 of the 20000 printf calls of kernel k");
}
