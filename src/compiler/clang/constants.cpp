/* Constants that clang (15 to 22) makes, and that SPIR-V does not have. */

#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>

#include "calls.h"
#include "passes.h"

using namespace llvm;
using namespace trefoil;

namespace {

/* clang leaves as_uchar4(1) as a cast from a vector of one element, which SPIR-V does not have. */
void
fold_operands(User &user, const DataLayout &layout)
{
   for (Use &operand : user.operands()) {
      if (!isa<ConstantExpr, ConstantAggregate>(operand) || operand->getType()->isPointerTy())
         continue;
      Constant *folded = ConstantFoldConstant(cast<Constant>(operand), layout);
      if (isa<ConstantData>(folded) || isa<ConstantAggregate>(operand))
         operand.set(folded);
   }
}

/* Makes each copy from `old`, or from a cast of it, read `variable`. */
void
redirect_copies(Constant *old, GlobalVariable *variable)
{
   for (User *user : make_early_inc_range(old->users())) {
      if (auto *copy = dyn_cast<MemCpyInst>(user)) {
         IRBuilder<>(copy).CreateMemCpy(copy->getRawDest(), copy->getDestAlign(), variable,
                                        copy->getSourceAlign(), copy->getLength(),
                                        copy->isVolatile());
         copy->eraseFromParent();
      } else if (auto *expression = dyn_cast<ConstantExpr>(user)) {
         if (expression->stripPointerCasts() == old->stripPointerCasts())
            redirect_copies(expression, variable);
      }
   }
}

/* For a constant array within an initialiser that is not constant, clang copies from a variable
 * that is outside any function, and yet in the private address space.
 */
void
move_to_constant_space(GlobalVariable &old)
{
   auto *variable = new GlobalVariable(*old.getParent(), old.getValueType(), true, old.getLinkage(),
                                       old.getInitializer(), "", &old,
                                       GlobalValue::NotThreadLocal, constant_space);
   variable->copyAttributesFrom(&old);
   redirect_copies(&old, variable);
   old.removeDeadConstantUsers();
   if (old.use_empty()) {
      variable->takeName(&old);
      old.eraseFromParent();
   }
}

/* The translator turns a memset of a constant value and size into a copy. Version 15 copies from
 * the constant address space, but 22 copies from a private variable, and NIR takes quadratic time
 * over the stores that initialise that.
 */
void
fill_from_constant_space(MemSetInst &fill)
{
   const auto *value = dyn_cast<ConstantInt>(fill.getValue());
   const auto *size = dyn_cast<ConstantInt>(fill.getLength());
   if (!value || !size || size->isZero())
      return;

   ArrayType *type = ArrayType::get(value->getType(), size->getZExtValue());
   Constant *bytes = Constant::getNullValue(type);
   if (!value->isZero()) {
      const std::vector<uint8_t> data(size->getZExtValue(), value->getZExtValue());
      bytes = ConstantDataArray::get(fill.getContext(), data);
   }
   auto *source = new GlobalVariable(*fill.getModule(), type, true, GlobalValue::PrivateLinkage,
                                     bytes, "", nullptr, GlobalValue::NotThreadLocal,
                                     constant_space);
   source->setAlignment(fill.getDestAlign());
   IRBuilder<>(&fill).CreateMemCpy(fill.getRawDest(), fill.getDestAlign(), source,
                                   source->getAlign(), fill.getLength(), fill.isVolatile());
   fill.eraseFromParent();
}

} /* namespace */

void
trefoil::lower_constants(Module &module)
{
   for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
      fold_operands(variable, module.getDataLayout());
      if (variable.getAddressSpace() == private_space && variable.hasInitializer())
         move_to_constant_space(variable);
   }
   for (Function &function : module) {
      for (Instruction &instruction : make_early_inc_range(instructions(function))) {
         fold_operands(instruction, module.getDataLayout());
         if (auto *fill = dyn_cast<MemSetInst>(&instruction); fill && LLVM_VERSION_MAJOR > 15)
            fill_from_constant_space(*fill);
      }
   }
}
