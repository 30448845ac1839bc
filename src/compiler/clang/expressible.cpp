/* Finding C that SPIR-V cannot express, such as inline assembly, so that the build log can name it.
 * The translator (15 to 19) would only write to standard error, and give up.
 */

#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

#include "passes.h"

using namespace llvm;

namespace {

const unsigned integer_bits[] = {1, 8, 16, 32, 64};
const unsigned vector_sizes[] = {2, 3, 4, 8, 16};
/* The translator takes cubic time over deeper types, which limits.rs would refuse afterwards. */
const unsigned max_type_depth = 1024;

/* Finds the first thing that the translator would refuse. */
class checker {
public:
   std::string problem;

   void check(const Type *type, unsigned depth = 0)
   {
      if (!seen.insert(type).second)
         return;

      const auto *vector = dyn_cast<FixedVectorType>(type);
      if (depth > max_type_depth)
         found("a type that nests too deeply");
      else if (type->isIntegerTy() && !is_contained(integer_bits, type->getIntegerBitWidth()))
         found("an integer of " + std::to_string(type->getIntegerBitWidth()) + " bits");
      else if (type->isFloatingPointTy() && !type->isHalfTy() && !type->isFloatTy() &&
               !type->isDoubleTy())
         found("a floating-point type other than half, float and double");
      else if (vector && !is_contained(vector_sizes, vector->getNumElements()))
         found("a vector of " + std::to_string(vector->getNumElements()) + " elements");

      for (const Type *part : type->subtypes())
         check(part, depth + 1);
   }

   void check(const User &user)
   {
      check(user.getType());
      if (const auto *variable = dyn_cast<AllocaInst>(&user))
         check(variable->getAllocatedType());
      else if (const auto *address = dyn_cast<GEPOperator>(&user))
         check(address->getSourceElementType());
      else if (const auto *global = dyn_cast<GlobalValue>(&user))
         check(global->getValueType());
      else if (const auto *call = dyn_cast<CallBase>(&user); call && call->isInlineAsm())
         found("inline assembly");
      else if (const auto *atomic = dyn_cast<AtomicRMWInst>(&user); atomic && !is_in_spirv(*atomic))
         found("an atomic " + AtomicRMWInst::getOperationName(atomic->getOperation()).str());

      for (const Value *operand : user.operand_values()) {
         if (isa<ConstantExpr, ConstantAggregate>(operand) && seen.insert(operand).second)
            check(*cast<User>(operand));
         else
            check(operand->getType());
      }
   }

private:
   static bool is_in_spirv(const AtomicRMWInst &atomic)
   {
      return atomic.getOperation() != AtomicRMWInst::Nand && !atomic.isFloatingPointOperation();
   }

   void found(const std::string &what)
   {
      if (problem.empty())
         problem = what;
   }

   SmallPtrSet<const void *, 32> seen;
};

/* The first function of llvm.global_ctors or llvm.global_dtors, or null. */
const Value *
first_listed(const Module &module, const char *name)
{
   const GlobalVariable *list = module.getNamedGlobal(name);
   const Constant *first = list ? list->getInitializer()->getAggregateElement(0u) : nullptr;
   return first ? first->getAggregateElement(1u)->stripPointerCasts() : nullptr;
}

std::string
source_name(const Value &value)
{
   StringRef name = value.getName();
   name.consume_front(trefoil::own_prefix);
   name.consume_front(trefoil::kernel_body_prefix);
   return name.str();
}

} /* namespace */

std::string
trefoil::check_expressible(const Module &module)
{
   /* The translator would drop these lists without a word. */
   if (const Value *function = first_listed(module, "llvm.global_ctors")) {
      return "error: " + source_name(*function) +
             " is a constructor of the program or of its global objects, which is not supported\n";
   }
   if (const Value *function = first_listed(module, "llvm.global_dtors")) {
      return "error: " + source_name(*function) +
             " is a destructor of the program, which is not supported\n";
   }

   checker checker;
   for (const GlobalObject &global : module.global_objects()) {
      checker.check(global);
      if (const auto *function = dyn_cast<Function>(&global)) {
         for (const Instruction &instruction : instructions(function))
            checker.check(instruction);
      }
      if (!checker.problem.empty()) {
         return "error: " + source_name(global) + " uses " + checker.problem +
                ", which SPIR-V for OpenCL cannot express\n";
      }
   }
   return {};
}
