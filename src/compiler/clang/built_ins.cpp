/* The functions of OpenCL C that the SPIR-V translator (15 to 22) lacks, or has only in part.
 *
 * Macros could do the same, but programs declare, define and test these names themselves.
 */

#include <llvm/ADT/StringSwitch.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Config/llvm-config.h>

#include "calls.h"
#include "compiler/spirv/spirv.h"
#include "passes.h"

using namespace llvm;
using namespace trefoil;

namespace {

/* As opencl-c-base.h has them. */
const unsigned all_fence_flags = 7;
const unsigned memory_order_seq_cst = 5;
const unsigned memory_scope_device = 2;
const unsigned memory_scope_sub_group = 4;

/* A mangled name, taken apart. */
struct signature {
   std::string name;
   std::string parameters;
};

#if LLVM_VERSION_MAJOR < 21
/* SPIR-V reads a work-item function's value from a 3-vector, and leaves other dimensions undefined.
 * OpenCL C gives them the value `beyond`.
 */
template <unsigned beyond>
void
bound_dimension(CallInst *call, const signature &)
{
   Value *dimension = call->getArgOperand(0);
   IRBuilder<> builder(call);
   Value *exists = builder.CreateICmpULT(dimension, builder.getInt32(3));
   if (exists == builder.getTrue())
      return;

   auto *bounded = cast<CallInst>(call->clone());
   bounded->setArgOperand(0, builder.CreateSelect(exists, dimension, builder.getInt32(0)));
   builder.Insert(bounded);
   replace(call, builder.CreateSelect(exists, bounded, ConstantInt::get(call->getType(), beyond)));
}
#endif

/* What a short expression of constants comes to, or null. */
Constant *
fold(Value *value, const DataLayout &layout, unsigned depth = 0)
{
   auto *instruction = dyn_cast<Instruction>(value);
   if (!instruction)
      return dyn_cast<Constant>(value);
   if (auto *load = dyn_cast<LoadInst>(instruction))
      return ConstantFoldInstruction(load, layout);
   if (depth == 8 || !isa<BinaryOperator, CastInst, SelectInst>(instruction))
      return nullptr;

   std::vector<Constant *> operands;
   for (Value *operand : instruction->operands()) {
      operands.push_back(fold(operand, layout, depth + 1));
      if (!operands.back())
         return nullptr;
   }
   return ConstantFoldInstOperands(instruction, operands, layout);
}

/* The translator takes a fence's flags, order and scope for constants, and aborts or reads garbage
 * if they are not. The widest is right for any value.
 */
void
make_fence_constant(CallInst *call, const signature &signature)
{
   IRBuilder<> builder(call);
   const unsigned count = call->arg_size();
   for (unsigned i = 0; i < count; i++) {
      unsigned value = memory_order_seq_cst;
      if (i == 0)
         value = all_fence_flags;
      else if (i == count - 1)
         value = memory_scope_device;

      Constant *given = fold(call->getArgOperand(i), call->getModule()->getDataLayout());
      if (const auto *number = dyn_cast_or_null<ConstantInt>(given))
         value = number->getZExtValue() & (i == 0 ? all_fence_flags : ~0u);
      call->setArgOperand(i, builder.getInt32(value));
   }

   /* The translator would take the work-group for the scope. */
   if (signature.name == "sub_group_barrier" && count == 1) {
      Value *arguments[] = {call->getArgOperand(0), builder.getInt32(memory_scope_sub_group)};
      call_built_in(builder, signature.name, "j12memory_scope", call->getType(), arguments);
      call->eraseFromParent();
   }
}

#if LLVM_VERSION_MAJOR < 19
/* The translator aborts on comparing and exchanging a float or a double. */
void
exchange_as_integers(CallInst *call, const signature &signature)
{
   const Type *type = call->getArgOperand(2)->getType();
   if (!type->isFloatTy() && !type->isDoubleTy())
      return;

   IRBuilder<> builder(call);
   Type *integer = builder.getIntNTy(type->getScalarSizeInBits());
   SmallVector<Value *, 6> arguments(call->args());
   for (unsigned i = 0; i < 3; i++) {
      const auto *pointer = dyn_cast<PointerType>(arguments[i]->getType());
      arguments[i] = builder.CreateBitCast(
         arguments[i], pointer ? PointerType::get(integer, pointer->getAddressSpace()) : integer);
   }

   /* Before the orders, `f` and `d` stand only for float and double. */
   std::string parameters = signature.parameters;
   const auto end = parameters.begin() + std::min(parameters.find("12memory"), parameters.size());
   std::replace(parameters.begin(), end, 'f', 'j');
   std::replace(parameters.begin(), end, 'd', 'm');
   replace(call, call_built_in(builder, signature.name, parameters, call->getType(), arguments));
}
#endif

#if LLVM_VERSION_MAJOR < 16
/* The translator knows only the unpacked forms of dot_4x8packed_su_int and its like. */
void
unpack_dot_product(CallInst *call, const signature &signature)
{
   const auto [name, rest] = StringRef(signature.name).split("_4x8packed_");
   const StringRef signs = rest.take_front(2);
   std::string parameters = StringSwitch<const char *>(signs)
                               .Case("uu", "Dv4_hS_")
                               .Case("ss", "Dv4_cS_")
                               .Case("us", "Dv4_hDv4_c")
                               .Default("Dv4_cDv4_h");
   if (call->arg_size() == 3)
      parameters += signs == "uu" ? "j" : "i";

   IRBuilder<> builder(call);
   SmallVector<Value *, 3> arguments(call->args());
   for (unsigned i = 0; i < 2; i++)
      arguments[i] =
         builder.CreateBitCast(arguments[i], FixedVectorType::get(builder.getInt8Ty(), 4));
   replace(call, call_built_in(builder, name.str(), parameters, call->getType(), arguments));
}
#endif

#if LLVM_VERSION_MAJOR < 18
/* The translator takes the last operand of a read with no sampler from a variable that has gone out
 * of scope. That is garbage on some hosts, such as 32-bit ARM.
 */
template <bool is_signed>
void
state_extension(CallInst *call, const signature &signature)
{
   if (call->arg_size() != 2)
      return;

   IRBuilder<> builder(call);
   const unsigned extension =
      is_signed ? SpvImageOperandsSignExtendMask : SpvImageOperandsZeroExtendMask;
   Value *arguments[] = {call->getArgOperand(0), call->getArgOperand(1),
                         builder.getInt32(extension)};
   const char *name = is_signed ? "__spirv_ImageRead_Rint4" : "__spirv_ImageRead_Ruint4";
   replace(call,
           call_built_in(builder, name, signature.parameters + "i", call->getType(), arguments));
}
#endif

const struct {
   /* A name, or with a last `_` the start of several. */
   StringRef name;
   unsigned min_arguments;
   void (*lower)(CallInst *, const signature &);
} lowerings[] = {
#if LLVM_VERSION_MAJOR < 21
   {"get_global_id", 1, bound_dimension<0>},
   {"get_global_offset", 1, bound_dimension<0>},
   {"get_group_id", 1, bound_dimension<0>},
   {"get_local_id", 1, bound_dimension<0>},
   {"get_enqueued_local_size", 1, bound_dimension<1>},
   {"get_global_size", 1, bound_dimension<1>},
   {"get_local_size", 1, bound_dimension<1>},
   {"get_num_groups", 1, bound_dimension<1>},
#endif
   {"atomic_work_item_fence", 3, make_fence_constant},
   {"barrier", 1, make_fence_constant},
   {"mem_fence", 1, make_fence_constant},
   {"read_mem_fence", 1, make_fence_constant},
   {"sub_group_barrier", 1, make_fence_constant},
   {"work_group_barrier", 1, make_fence_constant},
   {"write_mem_fence", 1, make_fence_constant},
#if LLVM_VERSION_MAJOR < 19
   {"atomic_compare_exchange_", 3, exchange_as_integers},
#endif
#if LLVM_VERSION_MAJOR < 16
   {"dot_4x8packed_", 2, unpack_dot_product},
   {"dot_acc_sat_4x8packed_", 3, unpack_dot_product},
#endif
#if LLVM_VERSION_MAJOR < 18
   {"read_imagei", 2, state_extension<true>},
   {"read_imageui", 2, state_extension<false>},
#endif
};

void
lower_calls(Function &function)
{
   StringRef mangled = function.getName();
   size_t length;
   if (!mangled.consume_front("_Z") || mangled.consumeInteger(10, length))
      return;
   const signature signature = {mangled.take_front(length).str(), mangled.substr(length).str()};

   for (const auto &row : lowerings) {
      const size_t compared = row.name.back() == '_' ? row.name.size() : StringRef::npos;
      if (signature.name.substr(0, compared) != row.name || function.arg_size() < row.min_arguments)
         continue;
      for (CallInst *call : calls_of(function))
         row.lower(call, signature);
   }
}

} /* namespace */

void
trefoil::lower_built_ins(Module &module)
{
   for (Function &function : make_early_inc_range(module)) {
      if (!function.isDeclaration())
         continue;
      lower_calls(function);
      if (function.use_empty())
         function.eraseFromParent();
   }
}
