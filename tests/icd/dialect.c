/* C that real programs write, and that clang or the SPIR-V translator alone would refuse or get
 * wrong. tests/kernels/dialect has the cases that are one fixed program each.
 */
#define _GNU_SOURCE
#include <stdarg.h>
#include <sys/stat.h>

#include "harness.h"

/* n[i] is i, which the compiler cannot know. */
#define KERNEL(...) "\nkernel void k(global long *o, global const int *n) {" #__VA_ARGS__ "}"
#define OVERLOAD "__attribute__((overloadable)) "

__attribute__((format(printf, 1, 2))) static char *
text(const char *format, ...)
{
   char *result;
   va_list args;
   va_start(args, format);
   CHECK(vasprintf(&result, format, args) >= 0);
   va_end(args);
   return result;
}

static cl_long
run(cl_program program)
{
   int counting[64];
   for (int i = 0; i < 64; i++)
      counting[i] = i;
   cl_kernel k = kernel_of(program);
   cl_mem out = zeroed(64);
   ARG(k, 0, out);
   ARG(k, 1, CREATE(clCreateBuffer, context, CL_MEM_COPY_HOST_PTR, sizeof(counting), counting));
   launch(k, 1);
   cl_long result;
   OK(clEnqueueReadBuffer(queue, out, CL_TRUE, 0, sizeof(result), &result, NO_EVENTS));
   return result;
}

static cl_long
value(const char *source)
{
   return run(build(source, ""));
}

static cl_long
linked_value(const char *first, const char *second)
{
   cl_program objects[] = {
      CREATE(clCreateProgramWithSource, context, 1, &first, NULL),
      CREATE(clCreateProgramWithSource, context, 1, &second, NULL),
   };
   for (int i = 0; i < 2; i++)
      OK(clCompileProgram(objects[i], 0, NULL, "", 0, NULL, NULL, NULL, NULL));
   return run(CREATE(clLinkProgram, context, 0, NULL, "", 2, objects, NULL, NULL));
}

CASE(asm_renames_a_kernel)
{
   EQ(value("kernel void first(global long *o, global const int *n) __asm__(\"k\");"
            "kernel void first(global long *o, global const int *n) { *o = n[7]; }"), 7);
   EQ(linked_value("kernel void store(global long *o, int x) __asm__(\"shared\");"
                   "kernel void store(global long *o, int x) { *o = x; }",
                   "kernel void put(global long *o, int x) __asm__(\"shared\");"
                   KERNEL(put(o, n[9]);)), 9);
}

CASE(a_programs_own_overload_is_linked)
{
   const char *definition = OVERLOAD "int convert_x(float v) { return v + 1; }"
                            OVERLOAD "int dot(int a, int b, int c) { return a + b + c; }";
   EQ(linked_value(OVERLOAD "int convert_x(float);" OVERLOAD "int dot(int, int, int);"
                   KERNEL(*o = convert_x(n[1]) + dot(1, 2, n[2]);), definition), 7);
}

CASE(every_inline_function_is_defined)
{
   EQ(value("extern inline int a(int x) { return x + 1; }"
            "inline int b(int x) { return x + 2; } extern inline int b(int);"
            "extern inline int c(int); extern inline int c(int x) { return x + 3; }"
            "extern inline __attribute__((gnu_inline)) int d(int x) { return x + 1; }"
            KERNEL(*o = a(b(c(d(n[0]))));)), 7);
   EQ(linked_value("extern inline int f(int x) { return x + 1; }",
                   "int f(int);" KERNEL(*o = f(n[6]);)), 7);
}

CASE(a_function_is_overloaded_on_both_long_and_long_long)
{
   const char *definitions = "typedef unsigned long long u64;"
                             OVERLOAD "int f(u64 x) { return sizeof(x); }"
                             OVERLOAD "int f(ulong x) { return 1; }";
   const char *user = KERNEL(*o = 100 * f(n[1] + 1ULL) + 10 * f(3UL) + min((ulong)n[9], 5ULL););
   EQ(value(text("%s%s", definitions, user)), 815);
   EQ(linked_value(definitions,
                   text(OVERLOAD "int f(ulong);" OVERLOAD "int f(unsigned long long);%s", user)), 815);

   EQ(value(OVERLOAD "int f(long *p) { return 1; }" OVERLOAD "float f(long long *p) { return *p; }"
            KERNEL(long a; long long b = n[6]; *o = f(&a) + f(&b);)), 7);
   EQ(value(KERNEL(*o = _Generic(1LL, long: 1, long long: 7);)), 7);
}

CASE(cl_khr_subgroups_is_offered_only_with_the_forward_progress_that_it_promises)
{
   const cl_bool progress =
      INFO(cl_bool, clGetDeviceInfo, devices[0], CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS);
   EQ(has_extension("cl_khr_subgroups"), progress);
   EQ(run(build("#ifndef cl_khr_subgroups\n#define cl_khr_subgroups 0\n#endif"
                KERNEL(*o = cl_khr_subgroups;), "-cl-std=CL2.0")), progress);
}

CASE(a_table_is_declared_in_one_object_and_defined_in_another)
{
   const char *user = KERNEL(*o = t[n[1]] + t[0];);
   EQ(linked_value(text("extern constant int t[];%s", user), "constant int t[] = {1, 6};"), 7);
   /* clang gives a table that ends with many zeros the type of a struct. */
   EQ(linked_value("constant int t[99] = {1, 6};", text("extern constant int t[99];%s", user)), 7);
}

/* The numbers from 1, with commas. */
static char *
numbers(int count)
{
   char *result;
   size_t size;
   FILE *stream = open_memstream(&result, &size);
   for (int i = 1; i <= count; i++)
      fprintf(stream, "%d,", i % 1000);
   CHECK(!fclose(stream));
   return result;
}

CASE(tables_longer_than_an_instruction)
{
   EQ(value(text("constant char c[] = {1, 2}; constant long t[] = {%s};%s", numbers(65536),
                 KERNEL(*o = t[65530 + n[5]] + t[32768] + t[n[0]] + c[n[1]];))), 536 + 769 + 1 + 2);
   EQ(value(text("constant struct { char c; short t[70000]; int last; } s = {1, {%s}, 9};%s",
                 numbers(70000), KERNEL(*o = s.c + s.t[69990 + n[5]] + s.last;))), 1 + 996 + 9);
}

CASE(large_tables_of_each_kind)
{
   EQ(value("constant uchar t[8 << 20] = {1, 2}, last[] = {[99999] = 4};"
            KERNEL(*o = t[n[1]] + t[0] + t[sizeof(t) - n[1]] + last[99998 + n[1]];)), 7);
   EQ(value("constant char s[3 << 20] = \"abc\";" KERNEL(*o = s[n[2]] + s[n[9] << 18];)), 'c');
   EQ(value(text("constant struct { char c; long l; short3 v; float f; } t[] = {%s};%s",
                 numbers(8000), KERNEL(*o = t[n[1]].c + t[n[2]].l + t[1999].v.z + t[n[3]].f;))),
      5 + 10 + 999 + 16);
   EQ(value(text("constant int t[] = {%s}; constant int *constant p = &t[3];%s", numbers(9000),
                 KERNEL(*o = p[n[2]] + t[8000];))), 7);
   EQ(value(text("#define NUMBERS %s%s", numbers(5000),
                 KERNEL(int t[] = {NUMBERS}; t[n[1]]++; *o = t[1] + t[4000 + n[3]];))), 7);
   EQ(value("constant char pad[9001] = {1}, t[9001] __attribute__((aligned(64))) = {7};"
            KERNEL(*o = (size_t)&t[n[0]] % 64 + t[n[0]] * pad[n[0]];)), 7);
}

/* clang alone would take gigabytes over each of these. */
CASE(an_initialiser_past_the_limit_is_refused_before_it_is_read)
{
   const char *sources[] = {
      "constant char t[1 << 30] = {[(1 << 30) - 1] = 1};",
      "constant char t[1 << 30] = \"abc\";",
      KERNEL(constant int t[1 << 28] = {[(1 << 28) - 1] = 1};),
      KERNEL(int t[1 << 28] = {[(1 << 28) - 1] = 1};),
   };
   for (size_t i = 0; i < sizeof(sources) / sizeof(*sources); i++) {
      cl_program program = CREATE(clCreateProgramWithSource, context, 1, &sources[i], NULL);
      EQ(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
      HAS(reason, "more than 67108864 bytes");
   }
}

CASE(what_the_translator_gives_up_on_fails_only_the_build)
{
   /* A name has to fit one instruction. */
   char *name = calloc(300000, 1);
   memset(name, 'a', 300000 - 1);
   const char *sources[] = {
      text("kernel void %s() {}", name),
      "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable\n"
      "int f(void) { return 1; }" KERNEL(int (*p)(void) = f; *o = p();),
      KERNEL(void *p = n[0] ? &&a : &&b; goto *p; a: *o = 1; b:;),
      KERNEL(char *p = __builtin_alloca(n[9]); p[n[1]] = 1; *o = p[1];),
   };
   for (size_t i = 0; i < sizeof(sources) / sizeof(*sources); i++) {
      cl_program program = CREATE(clCreateProgramWithSource, context, 1, &sources[i], NULL);
      EQ(clBuildProgram(program, 0, NULL, "", NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
      /* The translator of LLVM 15 exits, and that of 22 crashes. */
      if (i == 0 && !strstr(reason, "the compiler crashed"))
         HAS(reason, "the compiler gave up");
   }
   check_usable();
}

/* The host's compiler evaluates the same expressions. */
#define EDGES \
   {0, 1, -1, 2, 127, -128, 0x7fffffff, -0x7fffffff - 1, 0xffffffff, 0x100000000, \
    0x7fffffffffffffff, -0x7fffffffffffffff - 1}
#define MIX(op, A, B, R) \
   { \
      R result; \
      const int flag = __builtin_##op##_overflow((A)edges[i], (B)edges[j], &result); \
      hash = (hash * 31 + (unsigned long)result) * 31 + flag; \
   }
#define EACH_OP(A, B, R) MIX(add, A, B, R) MIX(sub, A, B, R) MIX(mul, A, B, R)
#define HASH_OVERFLOWS(count) \
   const long edges[] = EDGES; \
   unsigned long hash = 0; \
   for (int i = 0; i < count; i++) { \
      for (int j = 0; j < count; j++) { \
         EACH_OP(int, int, int) EACH_OP(unsigned, unsigned, unsigned) EACH_OP(long, long, long) \
         EACH_OP(unsigned long, unsigned long, unsigned long) EACH_OP(short, short, short) \
         EACH_OP(unsigned char, unsigned char, unsigned char) EACH_OP(int, unsigned, int) \
         EACH_OP(int, int, unsigned) EACH_OP(long, long, unsigned long) \
         EACH_OP(unsigned long, long, long) EACH_OP(unsigned long, unsigned long, long) \
         EACH_OP(unsigned long, int, signed char) EACH_OP(long, int, unsigned short) \
      } \
   }
#define EXPANDED_KERNEL(...) KERNEL(__VA_ARGS__)

CASE(overflow_built_ins_agree_with_the_hosts)
{
   HASH_OVERFLOWS(12)
   EQ(value(EXPANDED_KERNEL(HASH_OVERFLOWS(n[12]) *o = hash;)), hash);
   EQ(value(KERNEL(ulong r; *o = __builtin_add_overflow(-1, (ulong)n[8], &r) ? 0 : r;)), 7);
}

CASE(options_keep_backslashes_and_apostrophes)
{
   CHECK(!mkdir("it's", 0777));
   FILE *header = fopen("it's/v.h", "w");
   CHECK(header && fputs("#define V 1000\n", header) >= 0 && !fclose(header));
   EQ(run(build("#include \"v.h\"" KERNEL(*o = TEXT[n[1]] + LETTER + V;),
                "-DTEXT=\\\"a\\n\\\" -I it's -D LETTER='a'")), '\n' + 'a' + 1000);
}
