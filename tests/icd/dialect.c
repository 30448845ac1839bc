/* C that real programs write, and that clang or the SPIR-V translator alone would refuse or get
 * wrong.
 */
#define _GNU_SOURCE
#include <stdarg.h>
#include <sys/stat.h>

#include "harness.h"

/* n[i] is i, which the compiler cannot know. */
#define KERNEL(...) "\nkernel void k(global long *o, global const int *n) {" #__VA_ARGS__ "}"
#define OVERLOAD "__attribute__((overloadable)) "
#define CL_3_0 "-cl-std=CL3.0"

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

CASE(a_programs_own_overload_is_the_one_that_runs)
{
   EQ(value(OVERLOAD "float mad(float a, float b, float c) { return 7; }"
            KERNEL(*o = mad(1.0f, 1.0f, (float)n[1]);)), 7);
   EQ(value(OVERLOAD "uchar convert_colour(float v) { return v * 255; }"
            KERNEL(*o = convert_colour((float)n[1]);)), 255);
   EQ(value(OVERLOAD "size_t get_local_id(uint d);" KERNEL(*o = get_local_id(n[5]);)
            OVERLOAD "size_t get_local_id(uint d) { return d + 2; }"), 7);

   /* libclc's own calls still reach libclc's. */
   EQ(value(OVERLOAD "float exp(float x) { return 7; }"
            KERNEL(*o = exp((float)n[1]) + 10 * (int)exp((float2)n[1]).y;)), 27);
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

CASE(built_ins_stay_beside_a_programs_own_overloads)
{
   EQ(value("typedef struct { float a; } S;"
            OVERLOAD "S mad(S x, S y, S z) { return (S){mad(x.a, y.a, z.a)}; }"
            OVERLOAD "static int min(S x, int mad) { return min((int)x.a, mad); }"
            OVERLOAD "static int min(int a, int b) { return 100; }"
            KERNEL(S s = {n[2]}; *o = min(mad(s, s, s), 9) + min(1, 2) + min(n[9] * 100L, 1000L);)),
      1006);
   EQ(value(OVERLOAD "int abs_diff(int a, int b, int c); " OVERLOAD "float fabs(float);"
            KERNEL(*o = abs_diff(n[2], n[7]) + fabs(-2.0f * n[1]);)), 7);
}

CASE(a_programs_own_overload_is_linked)
{
   const char *definition = OVERLOAD "int convert_x(float v) { return v + 1; }"
                            OVERLOAD "int dot(int a, int b, int c) { return a + b + c; }";
   EQ(linked_value(OVERLOAD "int convert_x(float);" OVERLOAD "int dot(int, int, int);"
                   KERNEL(*o = convert_x(n[1]) + dot(1, 2, n[2]);), definition), 7);
}

CASE(no_built_in_function_is_a_macro)
{
   EQ(run(build("#if defined(barrier) || defined(get_global_id) || defined(mem_fence)\n"
                "#error\n"
                "#endif\n"
                "#define get_local_id get_local_id\n"
                "#define work_group_barrier(x) barrier(x)\n"
                OVERLOAD "void barrier(cl_mem_fence_flags);"
                "struct s { int get_group_id; }; int mem_fence(int a, int b) { return a + b; }"
                KERNEL(struct s s = {4}; work_group_barrier(n[1]);
                       *o = mem_fence(s.get_group_id, 3) + get_local_id(0);),
                "-Werror -Dvalue=1 -Daxis=2 " CL_3_0)), 7);
}

CASE(a_fence_takes_any_flags)
{
   EQ(run(build("constant uint both = CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE;"
                KERNEL(const uint local_fence = CLK_LOCAL_MEM_FENCE;
                       barrier(local_fence | CLK_GLOBAL_MEM_FENCE);
                       mem_fence(both);
                       barrier(n[(*o)++]);
                       sub_group_barrier(n[1]);
                       work_group_barrier(n[1], n[1]);
                       atomic_work_item_fence(n[2], n[4], n[2]);), CL_3_0)), 1);
}

CASE(attributes_for_a_linker_change_nothing)
{
   EQ(value("__attribute__((used)) static int spare(int x) { return x; }"
            "__attribute__((used, section(\"data\"))) static constant int three = 3;"
            "__attribute__((used, annotate(\"note\"))) int four(void) { return 4; }"
            KERNEL(*o = three + four();)), 7);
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

CASE(hinted_loops_of_each_kind)
{
   static const char *const hints[] = {
      "_Pragma(\"unroll\")", "_Pragma(\"unroll 3\")", "_Pragma(\"nounroll\")",
      "__attribute__((opencl_unroll_hint(2)))",
   };
   for (size_t i = 0; i < sizeof(hints) / sizeof(*hints); i++) {
      const char *source = KERNEL(
         HINT for (int j = 0; j < 2; j++) {
            int i = 0;
            HINT do *o += n[i]; while (++i < 8);
            HINT while (i--) { if (i & 1) continue; ++*o; }
            HINT do { ++*o; } while (0);
            HINT do { if (++i == n[3]) break; } while (i < 9 && n[1]);
            *o += i;
         });
      EQ(run(build(text("#define HINT %s%s", hints[i], source), CL_3_0)), 2 * (28 + 4 + 1 + 3));
   }
}

CASE(long_long_is_long)
{
   EQ(value(KERNEL(ulong x = n[5]; *o = ((x << 32 | x) & 0xffffffffULL) + (1ULL << n[40]);)),
      (1l << 40) + 5);
   EQ(value(KERNEL(unsigned long long x = ~0ULL; x += n[3]; *o = x + sizeof(long long);)), 10);
   EQ(value(KERNEL(*o = min((ulong)n[9], 5ULL) + clz(1ULL << 62) + ((long2)n[3] & 1LL).y;)), 7);
   EQ(value(KERNEL(*o = __LONG_LONG_MAX__ - __SIZEOF_LONG_LONG__;)), CL_LONG_MAX - 8);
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

CASE(arithmetic_on_one_bit)
{
   EQ(value(KERNEL(bool a = n[1], b = n[0], c[2] = {n[1]}; a--; --b;
                   *o = 1000 * a + 100 * b + 10 * c[n[0]]--; *o += c[0] + 2 * --c[1];)), 112);
   EQ(value(KERNEL(unsigned _BitInt(1) one = n[1], zero = n[0], real = (float)n[1];
                   int bits[] = {real, zero < one, one >> zero, one % one,
                                 one / one, one * one, zero - one, one + one};
                   for (int i = 0; i < 8; i++) *o = *o << 1 | bits[i];)), 0xee);
}

CASE(a_constant_array_in_an_initialiser_that_is_not_constant)
{
   EQ(value(KERNEL(float m[2][5] = {{n[1], n[2], 0, 0, n[3]}, {0, 0, 0, 0, 1}};
                   *o = m[n[0]][4] * 10 + m[n[1]][4];)), 31);
   const char *structs = "typedef struct { char c; short2 v; } P;"
                         "typedef struct { int first; P p[3]; long sparse[99]; char s[40]; } S;"
                         "int f(int i) {"
                         "   S s = {i, {{1, 2}, {3, (short2)(4, 5)}, {6, 7}}, {8, 9}, \"abc\"};"
                         "   return s.first + 10 * s.p[i].v.y + 100 * s.sparse[i] + s.s[i] - 'b';"
                         "}" KERNEL(*o = f(n[1]););
   EQ(value(structs), 951);
   EQ(run(build(structs, CL_3_0)), 951);
   EQ(value("constant int a = 3, b = 4;"
            KERNEL(struct { int i; constant int *p[3]; } s = {n[1], {&a, &b, &a}};
                   *o = *s.p[s.i] + *s.p[n[2]];)), 7);
}

/* `s` clamps to the edge, and `fixed` to the border, which is zero. The image has one pixel of 7. */
#define SAMPLING(...) \
   "kernel void k(global int *o, read_only image2d_t image, sampler_t s) {" #__VA_ARGS__ "}"
#define READ "int at(read_only image2d_t image, sampler_t s)"
#define READ_BODY "{ return 1 + read_imagei(image, s, (int2)5).x; }"

CASE(a_sampler_is_passed_to_a_function)
{
   static const char *const sources[] = {
      READ READ_BODY SAMPLING(*o = at(image, s) + 1;),
      READ ";" SAMPLING(*o = at(image, s) + 1;) READ READ_BODY,
      READ READ_BODY "constant sampler_t fixed = CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST;"
      SAMPLING(*o = at(image, fixed) + at(image, s);),
      READ READ_BODY "int both(sampler_t a, read_only image2d_t image, sampler_t b) {"
                     "   return at(image, a) + at(image, b);"
                     "}"
                     "kernel void other(global int *o, read_only image2d_t image, sampler_t s) {"
                     "   *o = both(s, image, CLK_ADDRESS_CLAMP | CLK_FILTER_NEAREST);"
                     "}" SAMPLING(other(o, image, s);),
   };
   const cl_image_format format = {CL_R, CL_SIGNED_INT32};
   const cl_image_desc desc = {CL_MEM_OBJECT_IMAGE2D, .image_width = 1, .image_height = 1};
   cl_mem image = CREATE(clCreateImage, context, CL_MEM_COPY_HOST_PTR, &format, &desc, &(int){7});
   cl_sampler sampler =
      CREATE(clCreateSampler, context, CL_FALSE, CL_ADDRESS_CLAMP_TO_EDGE, CL_FILTER_NEAREST);
   for (size_t i = 0; i < sizeof(sources) / sizeof(*sources); i++) {
      cl_kernel k = kernel(sources[i]);
      ARG(k, 1, image);
      ARG(k, 2, sampler);
      EQ(result_of(k), 9);
   }
}

CASE(sub_groups_in_every_version_of_the_language)
{
   const char *source = "#pragma OPENCL EXTENSION cl_khr_subgroups : enable"
                        KERNEL(sub_group_barrier(CLK_LOCAL_MEM_FENCE);
                               *o = sub_group_reduce_add(n[3]) + sub_group_broadcast(n[3], 0) +
                                    get_sub_group_size() + get_sub_group_local_id(););
   EQ(run(build(source, "")), 7);
   EQ(run(build(source, "-cl-std=CL2.0")), 7);
   EQ(run(build(source, CL_3_0)), 7);

   /* A program that was written for a device without them may have its own. */
   EQ(value("int sub_group_all(int x) { return x + 1; }" KERNEL(*o = sub_group_all(n[6]);)), 7);
}

CASE(cl_khr_subgroups_is_offered_only_with_the_forward_progress_that_it_promises)
{
   const cl_bool progress =
      INFO(cl_bool, clGetDeviceInfo, devices[0], CL_DEVICE_SUB_GROUP_INDEPENDENT_FORWARD_PROGRESS);
   EQ(has_extension("cl_khr_subgroups"), progress);
   EQ(run(build("#ifndef cl_khr_subgroups\n#define cl_khr_subgroups 0\n#endif"
                KERNEL(*o = cl_khr_subgroups;), "-cl-std=CL2.0")), progress);
}

CASE(a_pointer_of_another_type_is_only_a_warning)
{
   EQ(value(KERNEL(global const int2 *pairs = n; *o = pairs[3].y;)), 7);
}

CASE(a_vector_is_accessed_as_narrower_or_wider_elements)
{
   static const char *const vectors[] = {"char3", "short3", "int3", "long3", "int8", "long16"};
   static const char *const parts[] = {"uchar", "short", "ushort3", "int3", "long3"};
   static const unsigned vector_sizes[] = {3, 6, 12, 24, 32, 128}, part_sizes[] = {1, 2, 6, 12, 24};

   char *body = "";
   unsigned count = 0;
   for (unsigned i = 0; i < 6; i++) {
      for (unsigned j = 0; j < 5 && part_sizes[j] <= vector_sizes[i]; j++, count++)
         body = text("%s TRY(%s, %s)", body, vectors[i], parts[j]);
   }
   EQ(value(text("#define TRY(V, P) {"
                 "   V v = (V)(-n[1]); P read = *(P *)&v; *(P *)&v = (P)n[0];"
                 "   *o += *(char *)&read == -1 && v.x != -1 && *(char *)&v == 0;"
                 "}\n#define BODY %s%s", body, KERNEL(BODY))), count);
}

CASE(the_least_and_greatest_half_of_a_sub_group)
{
   SKIP_UNLESS(has_extension("cl_khr_fp16"), "");
   cl_kernel k = kernel("#pragma OPENCL EXTENSION cl_khr_fp16 : enable\n"
                        "kernel void k(global int *o) {"
                        "   const half x = 1.5h + get_local_id(0);"
                        "   *o = 20 * sub_group_reduce_max(x) + 2 * sub_group_reduce_min(x);"
                        "}");
   EQ(result_of_groups(k, 4, 4), 93);
}

CASE(a_variable_is_used_where_its_address_is_compared_with_null)
{
   EQ(value(KERNEL(int x = n[7], *p = &x;
                   if (p == 0) {
                      x = n[1];
                      o[1] = 1;
                   }
                   *o = x;)), 7);
}

CASE(arrays_of_no_size)
{
   EQ(value("extern constant int t[];" KERNEL(*o = t[n[1]] + t[0];)
            "constant int t[] = {1, 6};"), 7);
   EQ(value(KERNEL(struct { char c; union { uchar bytes[8]; ushort halves[0]; } u; } s;
                   for (int i = 0; i < 8; i++) s.u.bytes[i] = n[i];
                   *o = s.u.halves[1] + s.u.halves[n[2]] + (sizeof(s) << 16);)), 0xa0806);
   EQ(value("typedef struct row { char c; int2 a[]; } row;"
            "typedef struct { global const row *r; int i; } cursor;"
            "cursor next(cursor c) { c.i++; return c; }"
            KERNEL(cursor c = {(global const row *)n, 1}; c = next(c); *o = c.r->a[c.i].y;)), 7);
   EQ(value("typedef struct { char c; long mark[0]; short s; } S;"
            "constant S table[] = {{1, {}, 2}, {3, {}, 4}}; constant S *constant last = &table[1];"
            KERNEL(S copy[2]; copy[n[1]] = table[n[0]];
                   *o = last->c + *(constant short *)last->mark + 10 * copy[1].s;)), 27);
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

CASE(memmove_takes_any_overlap)
{
   static const char *const declarations[] = {
      "int a[8]", "local int a[8]", "global int *a = (global int *)(o + 1)",
   };
   for (size_t i = 0; i < sizeof(declarations) / sizeof(*declarations); i++) {
      const char *source = KERNEL(
         DECLARATION;
         for (int i = 0; i < 8; i++) a[i] = n[i];
         __builtin_memmove(a + 1, a, 12);
         __builtin_memmove(a + n[4], a + 5, 4 * n[2]);
         __builtin_memmove(a + n[3], a + 2, 4 * n[3]);
         __builtin_memmove(a, a + 7, 4 * n[0]);
         for (int i = 0; i < 8; i++) *o = *o << 4 | a[i];);
      const char *whole = text("#define DECLARATION %s%s", declarations[i], source);
      EQ(run(build(whole, i == 1 ? CL_3_0 : "")), 0x00112567);
   }
   EQ(value(KERNEL(*o = 0x0504030201; __builtin_memmove((global char *)o + 1, o, n[3]);)),
      0x0503020101);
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
