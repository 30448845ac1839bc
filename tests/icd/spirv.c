/* Valid SPIR-V that our own clang would not write, and that spirv_to_nir alone does not take. */
#include "harness.h"

#define OP(code, ...) (sizeof((cl_uint[]){0, __VA_ARGS__}) / 4 << 16 | code), __VA_ARGS__
#define WORDS(...) ((struct words){(cl_uint[]){__VA_ARGS__}, sizeof((cl_uint[]){__VA_ARGS__})})

/* clang-format off */
enum opcode {
   MemoryModel = 14, EntryPoint = 15, Capability = 17, TypeVoid = 19, TypeInt = 21, TypeVector = 23,
   TypeArray = 28, TypePointer = 32, TypeFunction = 33, Constant = 43, SpecConstantOp = 52,
   Function = 54, FunctionParameter = 55, Variable = 59, Load = 61, Store = 62,
   InBoundsPtrAccessChain = 70, Decorate = 71, DecorationGroup = 73, GroupDecorate = 74,
   UConvert = 113, ConvertPtrToU = 117, ConvertUToPtr = 120, PtrCastToGeneric = 121, Bitcast = 124,
   Label = 248, SizeOf = 321, ExecutionMode = 16, SpecConstant = 50, CopyObject = 83, UDiv = 134,
   ExecutionModeId = 331,
};
enum storage { UNIFORM_CONSTANT = 0, WORKGROUP = 4, CROSS_WORKGROUP = 5, GENERIC = 8 };
enum id {
   VOID = 1, UINT, ULONG, ULONG3, GLOBAL_UINT, SIGNATURE, ZERO, ONE, TWO, SEVEN, K, OUT, ENTRY,
   RESULT, A, B, C, D, E, F, G, BOUND,
};
enum mode { SUBGROUP_SIZE = 35, SUBGROUPS = 36, SUBGROUPS_ID = 37, LOCAL_SIZE_ID = 38 };
/* clang-format on */

struct words {
   const cl_uint *start;
   size_t size;
};

/* Creates `kernel void k(global uint *OUT) { body; *OUT = RESULT; }`. */
static cl_program
assemble(struct words annotations, struct words declarations, struct words body)
{
   const struct words parts[] = {
      WORDS(0x07230203, 0x00010200, 0, BOUND, 0, OP(Capability, 4), OP(Capability, 6),
            OP(Capability, 11), OP(Capability, 38), OP(Capability, 58),
            OP(MemoryModel, 2, 2),
            OP(EntryPoint, 6, K, 'k')),
      annotations,
      WORDS(OP(TypeVoid, VOID), OP(TypeInt, UINT, 32, 0), OP(TypeInt, ULONG, 64, 0),
            OP(TypeVector, ULONG3, ULONG, 3), OP(TypePointer, GLOBAL_UINT, CROSS_WORKGROUP, UINT),
            OP(TypeFunction, SIGNATURE, VOID, GLOBAL_UINT), OP(Constant, UINT, ZERO, 0),
            OP(Constant, UINT, ONE, 1), OP(Constant, UINT, TWO, 2), OP(Constant, UINT, SEVEN, 7)),
      declarations,
      WORDS(OP(Function, VOID, K, 0, SIGNATURE), OP(FunctionParameter, GLOBAL_UINT, OUT),
            OP(Label, ENTRY)),
      body,
      WORDS(OP(Store, OUT, RESULT), 0x000100fd, 0x00010038),
   };
   char module[1024];
   size_t size = 0;
   for (size_t i = 0; i < sizeof(parts) / sizeof(*parts); i++) {
      memcpy(module + size, parts[i].start, parts[i].size);
      size += parts[i].size;
   }
   return CREATE(clCreateProgramWithIL, context, module, size);
}

static cl_kernel
built(cl_program program)
{
   OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
   return kernel_of(program);
}

static int
run(struct words annotations, struct words declarations, struct words body)
{
   return result_of(built(assemble(annotations, declarations, body)));
}

#define IS_GLOBAL_SIZE 11, 31

CASE(a_built_in_in_global_memory_is_read_through_casts)
{
   EQ(run(WORDS(OP(Decorate, B, IS_GLOBAL_SIZE)),
          WORDS(OP(TypePointer, A, CROSS_WORKGROUP, ULONG3), OP(Variable, A, B, CROSS_WORKGROUP),
                OP(TypePointer, C, GENERIC, ULONG3), OP(TypePointer, D, GENERIC, ULONG)),
          WORDS(OP(PtrCastToGeneric, C, E, B), OP(Bitcast, D, F, E), OP(Load, ULONG, G, F),
                OP(UConvert, UINT, RESULT, G))),
      1);
}

CASE(a_built_in_is_decorated_through_a_group)
{
   EQ(run(WORDS(OP(Decorate, G, IS_GLOBAL_SIZE), OP(DecorationGroup, G), OP(GroupDecorate, G, B)),
          WORDS(OP(TypePointer, A, UNIFORM_CONSTANT, ULONG3), OP(Variable, A, B, UNIFORM_CONSTANT),
                OP(TypePointer, C, UNIFORM_CONSTANT, ULONG)),
          WORDS(OP(Bitcast, C, D, B), OP(Load, ULONG, E, D), OP(UConvert, UINT, RESULT, E))),
      1);
}

CASE(a_constant_is_an_address_in_local_memory)
{
   EQ(run(WORDS(),
          WORDS(OP(TypeArray, A, UINT, TWO), OP(TypePointer, B, WORKGROUP, A),
                OP(TypePointer, C, WORKGROUP, UINT), OP(Variable, B, D, WORKGROUP),
                OP(SpecConstantOp, C, E, InBoundsPtrAccessChain, D, ZERO, ONE)),
          WORDS(OP(Store, E, SEVEN), OP(InBoundsPtrAccessChain, C, F, D, ZERO, ONE),
                OP(Load, UINT, RESULT, F))),
      7);
}

CASE(a_constant_is_a_global_address_as_an_integer)
{
   EQ(run(WORDS(),
          WORDS(OP(Variable, GLOBAL_UINT, A, CROSS_WORKGROUP, SEVEN),
                OP(SpecConstantOp, ULONG, B, ConvertPtrToU, A)),
          WORDS(OP(ConvertUToPtr, GLOBAL_UINT, C, B), OP(Load, UINT, RESULT, C))),
      7);
}

CASE(size_of_a_vector_of_three)
{
   EQ(run(WORDS(), WORDS(OP(TypePointer, A, CROSS_WORKGROUP, ULONG3)),
          WORDS(OP(Bitcast, A, B, OUT), OP(SizeOf, UINT, RESULT, B))),
      32);
}

static cl_int
try_launch(cl_kernel k, size_t global_size, const size_t *local_size)
{
   ARG(k, 0, zeroed(4));
   return clEnqueueNDRangeKernel(queue, k, 1, NULL, &global_size, local_size, NO_EVENTS);
}

CASE(a_local_size_is_worked_out_from_a_specialisation_constant)
{
   cl_program program = assemble(
      WORDS(OP(ExecutionModeId, K, LOCAL_SIZE_ID, B, ONE, ONE), OP(Decorate, A, 1, 5)),
      WORDS(OP(SpecConstant, UINT, A, 100), OP(SpecConstantOp, UINT, B, UDiv, A, TWO)),
      WORDS(OP(CopyObject, UINT, RESULT, B)));
   OK(clSetProgramSpecializationConstant(program, 5, 4, &(cl_uint){12}));
   cl_kernel k = built(program);
   size_t required[3];
   OK(clGetKernelWorkGroupInfo(k, devices[0], CL_KERNEL_COMPILE_WORK_GROUP_SIZE, sizeof(required),
                               required, NULL));
   CHECK(required[0] == 6 && required[1] == 1 && required[2] == 1);
   EQ(try_launch(k, 24, SIZES(12)), CL_INVALID_WORK_GROUP_SIZE);
   OK(try_launch(k, 24, NULL));
}

/* Its result is the number of sub-groups. */
static cl_kernel
counting_sub_groups(struct words mode)
{
   cl_uint annotations[8] = {0};
   memcpy(annotations, mode.start, mode.size);
   memcpy((char *)annotations + mode.size, (cl_uint[]){OP(Decorate, B, 11, 38)}, 16);
   return built(assemble((struct words){annotations, mode.size + 16},
                         WORDS(OP(TypePointer, A, UNIFORM_CONSTANT, UINT),
                               OP(Variable, A, B, UNIFORM_CONSTANT)),
                         WORDS(OP(Load, UINT, RESULT, B))));
}

static size_t
sub_group_info(cl_kernel k, cl_kernel_sub_group_info name)
{
   return INFO(size_t, clGetKernelSubGroupInfo, k, devices[0], name, sizeof(size_t), SIZES(64));
}

CASE(a_required_number_of_sub_groups_is_reported_chosen_and_enforced)
{
   cl_kernel kernels[] = {
      counting_sub_groups(WORDS(OP(ExecutionMode, K, SUBGROUPS, 2))),
      counting_sub_groups(WORDS(OP(ExecutionModeId, K, SUBGROUPS_ID, TWO))),
   };
   for (int i = 0; i < 2; i++) {
      cl_kernel k = kernels[i];
      EQ(sub_group_info(k, CL_KERNEL_COMPILE_NUM_SUB_GROUPS), 2);
      EQ(try_launch(k, 256, SIZES(256)), CL_INVALID_WORK_GROUP_SIZE);
      cl_mem out = zeroed(4);
      ARG(k, 0, out);
      launch(k, 256);
      EQ(read_int(out, 0), 2);
   }
}

CASE(a_kernel_never_sees_sub_groups_of_another_size_than_it_requires)
{
   const struct words of_two = WORDS(OP(ExecutionMode, K, SUBGROUP_SIZE, 2));
   cl_kernel k = counting_sub_groups(of_two);
   EQ(try_launch(k, 64, SIZES(64)), CL_INVALID_WORK_GROUP_SIZE);
   HAS(reason, "requires sub-groups of 2");
   EQ(run(of_two, WORDS(), WORDS(OP(CopyObject, UINT, RESULT, SEVEN))), 7);

   const cl_uint size = sub_group_info(kernel("kernel void k() {}"),
                                       CL_KERNEL_MAX_SUB_GROUP_SIZE_FOR_NDRANGE);
   k = counting_sub_groups(WORDS(OP(ExecutionMode, K, SUBGROUP_SIZE, size)));
   EQ(result_of_groups(k, 64, 64), 64 / size);
}

/* LLVM's translator makes MaxByteOffset of `dereferenceable`, which is a least size. */
CASE(a_buffer_may_be_larger_than_its_max_byte_offset)
{
   cl_kernel k = built(assemble(WORDS(OP(Decorate, OUT, 45, 16)), WORDS(),
                                WORDS(OP(CopyObject, UINT, RESULT, SEVEN))));
   EQ(result_of_groups(k, 4, 4), 7);
}
