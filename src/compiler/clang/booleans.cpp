/* Arithmetic on integers of one bit, which clang makes of `b--` on a bool.
 *
 * The translator (15 to 22) turns such an integer into SPIR-V's boolean, which has only logical
 * operations and equality. So every other operation is done in 32 bits.
 */

#include <llvm/IR/InstIterator.h>

#include "calls.h"
#include "passes.h"

using namespace llvm;
using namespace trefoil;

namespace {

bool
is_boolean(const Value *value)
{
   return value->getType()->isIntOrIntVectorTy(1);
}

/* The value to use in place of an instruction, or null if SPIR-V has that instruction. */
Value *
widen(Instruction &instruction)
{
   IRBuilder<> builder(&instruction);
   const auto operand = [&](unsigned index, bool is_signed) {
      Value *value = instruction.getOperand(index);
      return builder.CreateIntCast(value, value->getType()->getWithNewBitWidth(32), is_signed);
   };

   if (auto *comparison = dyn_cast<ICmpInst>(&instruction)) {
      if (comparison->isEquality() || !is_boolean(comparison->getOperand(0)))
         return nullptr;
      Value *left = operand(0, comparison->isSigned());
      Value *right = operand(1, comparison->isSigned());
      return builder.CreateICmp(comparison->getPredicate(), left, right);
   }
   if (!is_boolean(&instruction))
      return nullptr;

   Type *type = instruction.getType();
   if (isa<FPToUIInst, FPToSIInst>(instruction)) {
      Value *wide = builder.CreateFPToSI(instruction.getOperand(0), type->getWithNewBitWidth(32));
      return builder.CreateTrunc(wide, type);
   }

   /* For one bit, a signed operation that is defined has the same result as the unsigned one. */
   auto *arithmetic = dyn_cast<BinaryOperator>(&instruction);
   if (!arithmetic || arithmetic->isBitwiseLogicOp())
      return nullptr;
   Value *left = operand(0, false);
   Value *right = operand(1, false);
   return builder.CreateTrunc(builder.CreateBinOp(arithmetic->getOpcode(), left, right), type);
}

} /* namespace */

void
trefoil::lower_boolean_arithmetic(Function &function)
{
   for (Instruction &instruction : make_early_inc_range(instructions(function))) {
      if (Value *value = widen(instruction))
         replace(&instruction, value);
   }
}
