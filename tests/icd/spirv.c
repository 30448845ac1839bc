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
   Label = 248, SizeOf = 321,
};
enum storage { UNIFORM_CONSTANT = 0, WORKGROUP = 4, CROSS_WORKGROUP = 5, GENERIC = 8 };
enum id {
   VOID = 1, UINT, ULONG, ULONG3, GLOBAL_UINT, SIGNATURE, ZERO, ONE, TWO, SEVEN, K, OUT, ENTRY,
   RESULT, A, B, C, D, E, F, G, BOUND,
};
/* clang-format on */

struct words {
   const cl_uint *start;
   size_t size;
};

/* Runs `kernel void k(global uint *OUT) { body; *OUT = RESULT; }`. */
static int
run(struct words annotations, struct words declarations, struct words body)
{
   const struct words parts[] = {
      WORDS(0x07230203, 0x00010100, 0, BOUND, 0, OP(Capability, 4), OP(Capability, 6),
            OP(Capability, 11), OP(Capability, 38), OP(MemoryModel, 2, 2),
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
   cl_program program = CREATE(clCreateProgramWithIL, context, module, size);
   OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
   return result_of(kernel_of(program));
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
