/* Sources, options, binaries and linking. */
#include <sys/stat.h>

#include "harness.h"

RUN_ON("llvmpipe")

static void
write_file(const char *path, const char *text)
{
   FILE *file = fopen(path, "w");
   CHECK(file && fputs(text, file) >= 0 && !fclose(file));
}

static cl_program
compile(const char *source, cl_program header)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   OK(clCompileProgram(program, 0, NULL, "", !!header, header ? &header : NULL,
                       header ? (const char *[]){"dir/h.h"} : NULL, NULL, NULL));
   return program;
}

static cl_program
from_binary(const unsigned char *bytes, size_t size, cl_int expected)
{
   cl_int code, status;
   cl_program program =
      clCreateProgramWithBinary(context, 1, devices, &size, &bytes, &status, &code);
   EQ(code, expected);
   EQ(status, expected);
   return program;
}

CASE(an_edited_header_is_seen_by_the_next_build)
{
   mkdir("a b", 0777);
   mkdir("a b/inc", 0777);
   for (int value = 1; value <= 2; value++) {
      write_file("a b/inc/value.h", value == 1 ? "#define VALUE 1\n" : "#define VALUE 2\n");
      EQ(result_of(
            kernel_of(build("#include \"value.h\"\nkernel void k(global int *o) { *o = VALUE; }",
                            "-I \"a b/inc\""))),
         value);
   }
}

CASE(options_are_split_as_a_shell_would)
{
   const char *source =
      "kernel void k(global int *o) { int l[] = L; *o = A + B * 10 + F(2) * 100 + l[1] * 1000; }";
   EQ(result_of(kernel_of(build(source, "  -D A  -DB=2 -D F(x)=((x)+1) -D L={0,4} "))), 4321);
   cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
   EQ(clBuildProgram(program, 0, NULL, "-mllvm -x", NULL, NULL), CL_INVALID_BUILD_OPTIONS);
   HAS(reason, "unknown option -mllvm");
}

CASE(source_as_people_save_it)
{
   const char *parts[] = {"\xef\xbb\xbf#define SUM 1 + \\\r\n 2\r\n/* caf\xc3\xa9, caf\xe9 */ ker",
                          "nel void k(global int *o) { *o = S", "UM; }"};
   cl_program program = CREATE(clCreateProgramWithSource, context, 3, parts,
                               SIZES(0, strlen(parts[1]) + 1, strlen(parts[2]) + 1));
   OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
   EQ(result_of(kernel_of(program)), 3);
}

CASE(each_string_may_be_a_file_with_a_byte_order_mark)
{
   const char *files[] = {"\xef\xbb\xbf#define FOUR 4\r\n",
                          "\xef\xbb\xbfkernel void k(global int *o) { *o = FOUR; }"};
   cl_program program = CREATE(clCreateProgramWithSource, context, 2, files, NULL);
   OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
   EQ(result_of(kernel_of(program)), 4);
}

static void CL_CALLBACK
note_status(cl_program program, void *status)
{
   *(cl_build_status *)status =
      INFO(cl_build_status, clGetProgramBuildInfo, program, devices[0], CL_PROGRAM_BUILD_STATUS);
}

CASE(a_failed_build_calls_back_and_has_a_log)
{
   cl_program program = CREATE(clCreateProgramWithSource, context, 1,
                               (const char *[]){"\nkernel void k() { oops; }"}, NULL);
   cl_build_status seen = CL_BUILD_NONE;
   char log[1024];
   EQ(clBuildProgram(program, 0, NULL, NULL, note_status, &seen), CL_BUILD_PROGRAM_FAILURE);
   EQ(seen, CL_BUILD_ERROR);
   OK(clGetProgramBuildInfo(program, devices[0], CL_PROGRAM_BUILD_LOG, sizeof(log), log, NULL));
   HAS(log, "input.cl:2:19: error: use of undeclared identifier 'oops'");
   REFUSED(CL_INVALID_PROGRAM_EXECUTABLE, clCreateKernel, program, "k");
}

CASE(objects_link_through_a_library)
{
   cl_program header =
      CREATE(clCreateProgramWithSource, context, 1,
             (const char *[]){"int f(void); inline int one(void) { return 1; }"}, NULL);
   cl_program function = compile("#include \"dir/h.h\"\nint f(void) { return 6 + one(); }", header);
   cl_program inputs[] = {
      CREATE(clLinkProgram, context, 0, NULL, "-create-library", 1, &function, NULL, NULL),
      compile("#include \"dir/h.h\"\nkernel void k(global int *o) { *o = f() + one(); }", header),
   };
   EQ(result_of(kernel_of(CREATE(clLinkProgram, context, 0, NULL, "", 2, inputs, NULL, NULL))), 8);

   cl_int code;
   inputs[0] = compile("int g() { return 1; }", NULL);
   inputs[1] = compile("int g() { return 2; }", NULL);
   clLinkProgram(context, 0, NULL, "", 2, inputs, NULL, NULL, &code);
   EQ(code, CL_LINK_PROGRAM_FAILURE);
   HAS(reason, "function g has two different definitions");
}

CASE(a_damaged_binary_is_refused)
{
   cl_program program = build("kernel void k(global int *o) { *o = 5; }", "");
   const size_t size = INFO(size_t, clGetProgramInfo, program, CL_PROGRAM_BINARY_SIZES);
   unsigned char *bytes = malloc(size);
   OK(clGetProgramInfo(program, CL_PROGRAM_BINARIES, sizeof(bytes), &bytes, NULL));
   for (size_t at = 1; at < size; at++) {
      from_binary(bytes, at, CL_INVALID_BINARY);
      bytes[at] ^= 1 << at % 8;
      from_binary(bytes, size, CL_INVALID_BINARY);
      bytes[at] ^= 1 << at % 8;
   }
   program = from_binary(bytes, size, CL_SUCCESS);
   OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
   EQ(result_of(kernel_of(program)), 5);
}

/* `kernel void k(global int *o) { *o = C; }`, where specialisation constant 3 is C and defaults to
 * 7.
 */
/* clang-format off */
#define MODULE                                                                                    \
   0x07230203, 0x00010000, 0, 9, 0,                                                               \
   0x00020011, 4, 0x00020011, 6,            /* OpCapability Addresses, Kernel */                  \
   0x0003000e, 2, 2,                        /* OpMemoryModel Physical64 OpenCL */                 \
   0x0004000f, 6, 6, 'k',                   /* OpEntryPoint Kernel %6 "k" */                      \
   0x00040047, 5, 1, 3,                     /* OpDecorate %5 SpecId 3 */                          \
   0x00020013, 1, 0x00040015, 2, 32, 0,     /* %1 = void, %2 = uint */                            \
   0x00040020, 3, 5, 2,                     /* %3 = global uint * */                              \
   0x00040021, 4, 1, 3,                     /* %4 = void (%3) */                                  \
   0x00040032, 2, 5, 7,                     /* %5 = OpSpecConstant 7 */                           \
   0x00050036, 1, 6, 0, 4,                  /* %6 = OpFunction */                                 \
   0x00030037, 3, 7, 0x000200f8, 8,         /* %7 = OpFunctionParameter, OpLabel */               \
   0x0003003e, 7, 5,                        /* OpStore %7 %5 */                                   \
   0x000100fd, 0x00010038                   /* OpReturn, OpFunctionEnd */
/* clang-format on */

CASE(spirv_takes_specialisation_constants)
{
   const cl_uint words[] = {MODULE};
   cl_program program = CREATE(clCreateProgramWithIL, context, words, sizeof(words));
   EQ(clSetProgramSpecializationConstant(program, 4, 4, words), CL_INVALID_SPEC_ID);
   EQ(clSetProgramSpecializationConstant(program, 3, 8, words), CL_INVALID_VALUE);
   OK(clSetProgramSpecializationConstant(program, 3, 4, &(int){-9}));
   OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
   EQ(result_of(kernel_of(program)), -9);

   program = CREATE(clCreateProgramWithIL, context, words, sizeof(words) - 8);
   EQ(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
   HAS(reason, "Missing OpFunctionEnd");
}

CASE(older_spirv_has_its_built_ins_in_uniform_constant)
{
   /* `kernel void k(global int *o) { *o = get_work_dim(); }` */
   /* clang-format off */
   const cl_uint words[] = {
      0x07230203, 0x00010000, 0, 11, 0,
      0x00020011, 4, 0x00020011, 6, 0x0003000e, 2, 2, 0x0004000f, 6, 6, 'k',
      0x00040047, 5, 11, 30,                 /* OpDecorate %5 BuiltIn WorkDim */
      0x00020013, 1, 0x00040015, 2, 32, 0, 0x00040020, 3, 5, 2, 0x00040021, 4, 1, 3,
      0x00040020, 9, 0, 2,                   /* %9 = constant uint * */
      0x0004003b, 9, 5, 0,                   /* %5 = OpVariable UniformConstant */
      0x00050036, 1, 6, 0, 4, 0x00030037, 3, 7, 0x000200f8, 8,
      0x0004003d, 2, 10, 5, 0x0003003e, 7, 10, /* %10 = OpLoad %5, OpStore %7 %10 */
      0x000100fd, 0x00010038,
   };
   /* clang-format on */
   cl_program program = CREATE(clCreateProgramWithIL, context, words, sizeof(words));
   OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
   EQ(result_of(kernel_of(program)), 1);
}

/* Every later release must load this. */
CASE(a_binary_of_format_version_1_runs)
{
   const cl_uint words[] = {0x46455254, 0x004c494f, 1, 4, 64, 53, MODULE, 0x3d6a4d59};
   cl_program program = from_binary((const unsigned char *)words, sizeof(words), CL_SUCCESS);
   OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
   EQ(result_of(kernel_of(program)), 7);
}

static long
address_space_in_mib(void)
{
   long pages;
   FILE *statm = fopen("/proc/self/statm", "r");
   CHECK(statm && fscanf(statm, "%ld", &pages) == 1 && !fclose(statm));
   return pages * getpagesize() >> 20;
}

/* D16 repeats its argument 65,536 times. */
#define DOUBLINGS                                                                                  \
   "#define D(x) x x\n"                                                                            \
   "#define D4(x) D(D(D(D(x))))\n"                                                                 \
   "#define D16(x) D4(D4(D4(D4(x))))\n"

CASE(a_source_over_the_limits_is_refused_without_a_leak)
{
   static const struct {
      const char *source;
      const char *why;
   } rows[] = {
      {DOUBLINGS "kernel void k(global int *o) { *o = D16(D16(-)) 1; }", "more than 50000 tokens"},
      {DOUBLINGS "#if D16(D16(1 +)) 1\n#include __FILE__\n#endif", "more than 50000 tokens"},
      {DOUBLINGS "kernel void k(global int *o) { D4(D4(D4(if (*o)))); }", "more than 1000 deep"},
   };
   long before = 0;
   for (int round = 0; round < 8; round++) {
      if (round == 2)
         before = address_space_in_mib();
      for (size_t i = 0; i < sizeof(rows) / sizeof(*rows); i++) {
         const char *source = rows[i].source;
         cl_program program = CREATE(clCreateProgramWithSource, context, 1, &source, NULL);
         EQ(clBuildProgram(program, 0, NULL, NULL, NULL, NULL), CL_BUILD_PROGRAM_FAILURE);
         HAS(reason, rows[i].why);
         OK(clReleaseProgram(program));
      }
   }
   CHECK(address_space_in_mib() - before < 16);
   check_usable();
}
