/* Programs that are too large, too deep, damaged, or that crash a compiler. */
#define _GNU_SOURCE
#include <stdarg.h>

#include "harness.h"

RUN_ON("llvmpipe")

#define KERNEL(body) "\nkernel void k(global int *o) { " body " }"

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

/* The format once for each number from 0, which is `%1$d`. The next number is `%2$d`. */
static char *
repeat(int count, const char *format)
{
   char *result;
   size_t size;
   FILE *stream = open_memstream(&result, &size);
   for (int i = 0; i < count; i++)
      fprintf(stream, format, i, i + 1);
   fclose(stream);
   return result;
}

static void
refused(const char *source, const char *why)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   static char log[1 << 18];
   EQ(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
   OK(clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, sizeof(log), log, NULL));
   HAS(log, why);
   OK(clReleaseProgram(program));
}

static void
not_launched(const char *source, const char *why)
{
   cl_kernel k = kernel(source);
   ARG(k, 0, zeroed(8));
   EQ(clEnqueueTask(queue, k, NO_EVENTS), CL_OUT_OF_RESOURCES);
   HAS(reason, why);
}

CASE(recursion)
{
   refused("int f(int n) { return n ? n * f(n - 1) : 1; }" KERNEL("*o = f(*o);"),
           "function f is recursive");
   refused("int g(int); int f(int n) { return g(n); } int g(int n) { return f(n); }"
           KERNEL("*o = f(*o);"), "is recursive");
   refused(KERNEL("if (*o) k(o);"), "is recursive");

   FILE *header = fopen("itself.h", "w");
   CHECK(header && fputs("#include \"itself.h\"\n#include \"itself.h\"\n", header) >= 0 &&
         !fclose(header));
   refused(text("#include \"%s/itself.h\"" KERNEL(""), getcwd(NULL, 0)),
           "#include nested too deeply");
   check_usable();
}

CASE(very_deep_nesting)
{
   const int deep = 100000;
   refused(text(KERNEL("*o = %s1%s;"), repeat(deep, "("), repeat(deep, ")")),
           "bracket nesting level exceeded");
   refused(text(KERNEL("%s%s"), repeat(deep, "{"), repeat(deep, "}")),
           "bracket nesting level exceeded");
   refused(text(KERNEL("*o = %s*o;"), repeat(deep, "- ")),
           "an expression has more than 50000 tokens");
   refused(text(KERNEL("*o = %s1;"), repeat(deep, "*o + ")),
           "an expression has more than 50000 tokens");
   refused(text(KERNEL("%s*o = 1;"), repeat(deep, "if (*o) ")),
           "statements nest more than 1000 deep");
   refused(text(KERNEL("%s*o = 1;"), repeat(deep, "if (*o) *o = 2; else ")),
           "statements nest more than 1000 deep");
   refused(text("void f0() {} %s" KERNEL("f300();"), repeat(300, "void f%2$d() { f%1$d(); }")),
           "levels of calls");
   const char *types =
      "typedef int t0; %s" KERNEL("*o = sizeof(t%2$d) + !(global t%2$d *)o; t%2$d x;");
   refused(text(types, repeat(300, "typedef struct { t%1$d a; } t%2$d;"), 300),
           "levels of structs and arrays");
   refused(text(types, repeat(5000, "typedef struct { t%1$d a; } t%2$d;"), 5000),
           "a type that nests too deeply");
   check_usable();
}

CASE(small_programs_that_explode)
{
   refused(text("#define M0\n%s" KERNEL("M60"), repeat(60, "#define M%2$d M%1$d M%1$d\n")),
           "expands to more than 4000000 tokens");
   refused(text("#define D(x) x x" KERNEL("%s;%s"), repeat(60, "D("), repeat(60, ")")),
           "expands to more than 4000000 tokens");
   not_launched(text("void f0() { barrier(CLK_LOCAL_MEM_FENCE); } %s" KERNEL("f80();"),
                     repeat(80, "void f%2$d() { if (get_group_id(0)) f%1$d(); else f%1$d(); }")),
                "a function is inlined at each call if it reaches a barrier");
   refused(text("typedef char t0; %s" KERNEL("t40 x;"),
                repeat(40, "typedef struct { t%1$d a, b; } t%2$d;")), "members of a struct");
   check_usable();
}

/* Each work-item `x` of `count` must store 3 * x + 1 in `*o`. */
static void
check_branches(const char *body, int count)
{
   cl_kernel k = kernel(text("kernel void k(global int *all) { int x = get_global_id(0);"
                             "global int *o = all + x; %s }", body));
   cl_mem out = zeroed(count * sizeof(int));
   ARG(k, 0, out);
   launch(k, count);
   for (int i = 0; i < count; i++)
      EQ(read_int(out, i), 3 * i + 1);
}

CASE(long_chains_of_branches_take_the_right_one)
{
   check_branches(text("%s *o = 301;", repeat(100, "if (x == %1$d) *o = 3 * %1$d + 1; else ")),
                  101);
   check_branches(text("%s *o = 301;",
                       repeat(100, "if (x == %1$d) { *o = 3 * %1$d + 1; return; }")), 101);
   check_branches(text("for (int i = 0; i < 3 + x / 200; i++) {"
                       "int v; switch (x) { %s default: v = 100; } *o += v; } ++*o;",
                       repeat(100, "case %1$d: if (i == *o + 9) return;"
                                   "v = %1$d + *o / 1000; break;")), 101);
   check_branches(text("%s %s ++*o;", repeat(100, "if (x > %1$d) { ++*o;"),
                       repeat(100, "*o += 2; }")), 101);
}

CASE(a_long_chain_may_leave_its_loop_from_any_arm)
{
   const char *arms = "if (c == %1$d) { *o += %1$d; if (%1$d %% 3 == 1) continue;"
                      "if (%1$d %% 3 == 2 && i == 2) break; } else ";
   check_branches(text("for (int i = 0, c = x; i < 3 + x / 200; i++) { %s *o += x; } ++*o;",
                       repeat(90, arms)), 91);
}

CASE(loops_that_nest_deeper_than_the_driver_goes)
{
   not_launched(text(KERNEL("%s ++*o;"),
                     repeat(90, "for (int i%1$d = 0; i%1$d < o[1]; i%1$d++) ")),
                "nest more than 76 deep");
   check_usable();
}

CASE(variables_over_the_limits)
{
#define USE "a[o[0]] = 1; *o = a[o[1]];"
   not_launched(KERNEL("char a[1 << 20], b[1 << 20]; b[o[1]] = 1; o[0] = b[o[0]]; " USE),
                "2097152 bytes of private memory");
   refused(KERNEL("int a[1 << 21];" USE), "bytes in a private variable: 8388608");
   refused(KERNEL("int a[1 << 28] = {0};" USE), "bytes in a private variable");
   refused(KERNEL("char a[(1L << 32) + 16];" USE), "bytes in a type: 4294967312");
   not_launched(KERNEL("local char a[1 << 20];" USE), "1048576 bytes of local memory");
   refused(KERNEL("local char a[(1L << 32) + 16];" USE), "bytes in a type: 4294967312");
   refused(KERNEL("local char a[1 << 30];" USE), "bytes in a local variable");
   refused(text(KERNEL("%s"), repeat(256, "local char a%1$d[1 << 24]; *a%1$d = 1;")),
           "bytes of local variables");
   refused("constant int a[1 << 28] = {1};" KERNEL("*o = a[*o];"), "bytes in an initialiser");
   check_usable();
}

CASE(large_private_variables_are_zeroed_and_copied)
{
   EQ(result_of(kernel(SOURCE(
      typedef struct { char c[16411]; } big;
      kernel void k(global int *o) {
         big a = {0}, b;
         a.c[*o] = 3, a.c[16410 - *o] = 4, a.c[16383 - *o] = 5;
         b = a;
         for (int i = 0; i < 16411; i++)
            *o += b.c[i];
      }))), 12);
}

CASE(c_that_spirv_cannot_express)
{
   refused(KERNEL("unsigned _BitInt(128) x = *o; *o = x * x >> 70;"),
           "k uses an integer of 128 bits");
   refused(KERNEL("__asm__ volatile(\"nop\");"), "k uses inline assembly");
   refused(KERNEL("long double x = *o; *o = x * x;"), "floating-point type");
   refused(KERNEL("__sync_fetch_and_nand(o, 1);"), "an atomic nand");
   refused(KERNEL("*o = __builtin_readcyclecounter();"), "llvm.readcyclecounter");
   refused("typedef int five __attribute__((ext_vector_type(5)));"
           KERNEL("five x = *o; *o = (x * x).s4;"), "a vector of 5");

   EQ(result_of(kernel(KERNEL("*o = as_uchar4(0x01020304).y + (int)(1LL << 40 >> 36);"))), 19);
   EQ(result_of(kernel(KERNEL("int r; *o = __builtin_sadd_overflow(*o + 1, INT_MAX, &r) +"
                              "__builtin_popcount(*o + 7);"))), 4);
}

/* Whether a module compiles all the way. It is not launched, since it may now do anything. */
static int
compiles(const void *module, size_t size)
{
   cl_int code;
   size_t items;
   cl_program program = clCreateProgramWithIL(context, module, size, &code);
   if (!program) {
      EQ(code, CL_INVALID_VALUE);
      return 0;
   }
   *reason = 0;
   code = clBuildProgram(program, 0, NULL, NULL, NULL, NULL);
   CHECK(code == CL_SUCCESS || (code == CL_BUILD_PROGRAM_FAILURE && *reason));
   cl_kernel k = clCreateKernel(program, "k", &code);
   if (k) {
      code = clGetKernelWorkGroupInfo(k, NULL, CL_KERNEL_LOCAL_MEM_SIZE, sizeof(items), &items,
                                      NULL);
      CHECK(code == CL_SUCCESS || code == CL_OUT_OF_RESOURCES);
      OK(clReleaseKernel(k));
   }
   OK(clReleaseProgram(program));
   return code == CL_SUCCESS;
}

/* The variable FLIPS sets how many are tried. */
CASE(truncated_and_flipped_spirv)
{
   cl_program program = build(SOURCE(
      typedef struct { char c; float2 v[2]; } pair;
      constant int table[] = {1, 2, 3};
      int twice(local int *l) { return 2 * *l; }
      kernel void k(global int *o, pair p, read_only image2d_t image, sampler_t s) {
         local int l[4];
         for (int i = 0; i < p.c; i++)
            l[i] = table[get_global_id(0)] + read_imagei(image, s, p.v[i]).x;
         barrier(CLK_LOCAL_MEM_FENCE);
         printf("%d", atomic_add(o, max(twice(l), 1)));
      }), "");
   const size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES) - 28;
   unsigned char *binary = malloc(size + 28);
   unsigned char *module = binary + 24;
   OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(binary), &binary, NULL));
   CHECK(compiles(module, size));

   int survivors = 0;
   const int flips = getenv("FLIPS") ? atoi(getenv("FLIPS")) : 600;
   for (size_t cut = 1; cut < size; cut += 1 + pick(40))
      CHECK(!compiles(module, cut));
   for (int i = 0; i < flips; i++) {
      /* The low bits of a word are the likeliest to give something that the validator lets
       * through.
       */
      const size_t bit = pick(size / 4) * 32 + pick(i % 2 ? 32 : 6);
      module[bit / 8] ^= 1 << bit % 8;
      survivors += compiles(module, size);
      module[bit / 8] ^= 1 << bit % 8;
   }
   CHECK(0 < survivors && survivors < flips);
   check_usable();
}
