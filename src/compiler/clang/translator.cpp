/* What comes between clang and the SPIR-V translator.
 *
 * Given something that SPIR-V lacks, such as `long long` or inline assembly, the translator calls exit(),
 * which no guard can undo. clc has no hook before it, so the linker sends clc's call of llvm::writeSpirv
 * here: see meson.build.
 */

#include <LLVMSPIRVLib/LLVMSPIRVLib.h>
#include <llvm/ADT/SmallPtrSet.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Instructions.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/Operator.h>

using namespace llvm;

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

const unsigned integer_bits[] = {1, 8, 16, 32, 64}, vector_sizes[] = {2, 3, 4, 8, 16};
/* It takes cubic time over deeper ones, which src/compiler/spirv/limits.rs would refuse afterwards. */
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
         found("an integer of " + std::to_string(type->getIntegerBitWidth()) + " bits" +
               (type->isIntegerTy(128) ? ", such as long long" : ""));
      else if (type->isFloatingPointTy() && !type->isHalfTy() && !type->isFloatTy() && !type->isDoubleTy())
         found("a floating-point type other than half, float and double");
      else if (vector && !is_contained(vector_sizes, vector->getNumElements()))
         found("a vector of " + std::to_string(vector->getNumElements()) + " elements");
      else if (type->isArrayTy() && type->getArrayNumElements() == 0)
         found("an array of no elements, or of no stated size");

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

/* Gives an error message, or nothing if the module can be translated. */
std::string
prepare(Module &module)
{
   checker checker;
   for (GlobalObject &global : module.global_objects()) {
      fold_operands(global, module.getDataLayout());
      checker.check(global);
      if (auto *function = dyn_cast<Function>(&global)) {
         for (Instruction &instruction : instructions(function)) {
            fold_operands(instruction, module.getDataLayout());
            checker.check(instruction);
         }
      }
      if (!checker.problem.empty())
         return "error: " + global.getName().str() + " uses " + checker.problem + ", which SPIR-V for OpenCL cannot express\n";
   }
   return {};
}

/* Whether the translator may not know it. Only a builtin of clang's own, not of OpenCL's, gives one. */
bool
is_unusual_intrinsic(const Function &function)
{
   static const char *const usual[] = {
      "assume", "bitreverse", "bswap", "ctlz", "ctpop", "cttz", "dbg", "expect", "experimental.noalias", "fabs",
      "fma", "fmuladd", "fshl", "fshr", "is.constant", "lifetime", "memcpy", "memmove", "memset",
      "sadd.with.overflow", "sqrt", "trap", "umul.with.overflow",
   };
   const std::string name = function.getName().str() + ".";
   return function.isIntrinsic() &&
          none_of(usual, [&](const char *stem) { return name.find(std::string("llvm.") + stem + ".") == 0; });
}

} /* namespace */

using write_spirv = bool(Module *, const SPIRV::TranslatorOpts &, std::ostream &, std::string &);
write_spirv real_write_spirv __asm__("__real_" TREFOIL_WRITE_SPIRV);
write_spirv wrap_write_spirv __asm__("__wrap_" TREFOIL_WRITE_SPIRV);

bool
wrap_write_spirv(Module *module, const SPIRV::TranslatorOpts &options, std::ostream &out, std::string &log)
{
   log = prepare(*module);

   /* An intrinsic that it does not know then becomes an import, which the linker names. So would some that
    * it does know, which is why this is not always on. The options are a variable of clc's.
    */
   if (any_of(module->functions(), is_unusual_intrinsic))
      const_cast<SPIRV::TranslatorOpts &>(options).setSPIRVAllowUnknownIntrinsics({"llvm."});
   return log.empty() && real_write_spirv(module, options, out, log);
}
