/* What comes between clang and the SPIR-V translator.
 *
 * clc has no hook there, so the linker sends clc's call of llvm::writeSpirv here: see meson.build.
 * The workarounds are for the translators of LLVM 15 to 22, unless one tests the version.
 */

#include <LLVMSPIRVLib/LLVMSPIRVLib.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Config/llvm-config.h>
#include <llvm/IR/Constants.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/PromoteMemToReg.h>

#include "passes.h"
#include "trefoil/nir.h"

using namespace llvm;

namespace {

/* The lists behind attributes such as `used`, for a linker that there will not be. */
void
remove_linker_lists(Module &module)
{
   for (const char *name : {"llvm.used", "llvm.compiler.used", "llvm.global.annotations"}) {
      if (GlobalVariable *list = module.getNamedGlobal(name))
         list->eraseFromParent();
   }
   for (GlobalVariable &variable : make_early_inc_range(module.globals())) {
      variable.removeDeadConstantUsers();
      if (variable.getSection() == "llvm.metadata" && variable.use_empty())
         variable.eraseFromParent();
   }
   for (Function &function : module)
      function.removeDeadConstantUsers();
}

/* Finishes what defer_renaming in dialect.cpp began. */
void
rename_kernels(Module &module)
{
   for (Function &function : module) {
      StringRef name = function.getSection();
      if (!name.consume_front(trefoil::rename_prefix))
         continue;
      const bool is_kernel = function.getCallingConv() == CallingConv::SPIR_KERNEL;
      function.setName((is_kernel ? "" : trefoil::kernel_body_prefix) + name);
      function.setSection("");
   }
}

void
hide_own_functions(Module &module)
{
   for (Function &function : module) {
      const bool looks_built_in = function.getName().find('_') == 0;
      if (looks_built_in && !function.isDeclaration() &&
          function.getCallingConv() != CallingConv::SPIR_KERNEL)
         function.setName(trefoil::own_prefix + function.getName().str());
   }
}

/* clang keeps every variable in memory. Without their loads and stores, each later stage has less
 * to read. Pointers stay, for spirv_to_nir to see them as clang wrote them. So does what is
 * assigned twice: once NIR has structured the gotos, each of its values would need phis of its own.
 */
void
promote_numbers(Function &function)
{
   std::vector<AllocaInst *> variables;
   for (Instruction &instruction : function.getEntryBlock()) {
      auto *variable = dyn_cast<AllocaInst>(&instruction);
      if (!variable || !isAllocaPromotable(variable))
         continue;
      const Type *type = variable->getAllocatedType();
      const auto is_store = [](const User *user) { return isa<StoreInst>(user); };
      if ((type->isIntOrIntVectorTy() || type->isFPOrFPVectorTy()) &&
          count_if(variable->users(), is_store) == 1)
         variables.push_back(variable);
   }
   DominatorTree dominators(function);
   PromoteMemToReg(variables, dominators);
}

/* What a loop's metadata asks for, as TREFOIL_NAME_UNROLL has it. Negative if nothing. */
int64_t
unroll_hint(MDNode *loop)
{
   if (const MDNode *count = findOptionMDForLoopID(loop, "llvm.loop.unroll.count"))
      return mdconst::extract<ConstantInt>(count->getOperand(1))->getZExtValue();
   if (findOptionMDForLoopID(loop, "llvm.loop.unroll.disable"))
      return 1;
   if (findOptionMDForLoopID(loop, "llvm.loop.unroll.enable") ||
       findOptionMDForLoopID(loop, "llvm.loop.unroll.full"))
      return 0;
   return -1;
}

/* The translator writes a wrong OpLoopMerge for some `do` loops, and spirv_to_nir ignores the right
 * ones in a kernel. So a hint travels as a store in the loop's header.
 */
void
lower_loop_hints(Function &function)
{
   AllocaInst *marker = nullptr;
   for (BasicBlock &block : function) {
      Instruction *back_edge = block.getTerminator();
      MDNode *loop = back_edge->getMetadata(LLVMContext::MD_loop);
      if (!loop)
         continue;
      back_edge->setMetadata(LLVMContext::MD_loop, nullptr);
      const int64_t hint = unroll_hint(loop);
      if (hint < 0 || back_edge->getNumSuccessors() == 0)
         continue;

      IRBuilder<> builder(&function.getEntryBlock().front());
      if (!marker)
         marker = builder.CreateAlloca(builder.getInt32Ty(), nullptr, TREFOIL_NAME_UNROLL);
      builder.SetInsertPoint(&*back_edge->getSuccessor(0)->getFirstInsertionPt());
      builder.CreateStore(builder.getInt32(hint), marker);
   }
}

#if LLVM_VERSION_MAJOR < 16
/* The translator has two ways to the type of a sampler, and can end with two types, on which it
 * aborts. It takes the second way only for the arguments that this metadata calls samplers.
 */
void
hide_sampler_arguments(Function &kernel)
{
   const char kind[] = "kernel_arg_base_type";
   const MDNode *original = kernel.getMetadata(kind);
   if (!original)
      return;

   LLVMContext &context = kernel.getContext();
   std::vector<Metadata *> types(original->op_begin(), original->op_end());
   std::replace(types.begin(), types.end(), MDString::get(context, "sampler_t"),
                MDString::get(context, ""));
   kernel.setMetadata(kind, MDNode::get(context, types));
}
#endif

/* Whether the translator may not know an intrinsic. Only clang's own built-ins give such a one. */
bool
is_unusual_intrinsic(const Function &function)
{
   static const char *const usual[] = {
      "assume",   "bitreverse", "bswap",
      "ctlz",     "ctpop",      "cttz",
      "dbg",      "expect",     "experimental.noalias",
      "fabs",     "fma",        "fmuladd",
      "fshl",     "fshr",       "is.constant",
      "lifetime", "memcpy",     "memset",
      "sqrt",     "trap",
   };
   const std::string name = function.getName().str() + ".";
   return function.isIntrinsic() && none_of(usual, [&](const char *stem) {
             return name.find(std::string("llvm.") + stem + ".") == 0;
          });
}

} /* namespace */

using write_spirv = bool(Module *, const SPIRV::TranslatorOpts &, std::ostream &, std::string &);
write_spirv real_write_spirv __asm__("__real_" TREFOIL_WRITE_SPIRV);
write_spirv wrap_write_spirv __asm__("__wrap_" TREFOIL_WRITE_SPIRV);

bool
wrap_write_spirv(Module *module, const SPIRV::TranslatorOpts &options, std::ostream &out,
                 std::string &log)
{
   remove_linker_lists(*module);
   rename_kernels(*module);
   hide_own_functions(*module);
   for (Function &function : *module) {
      if (!function.isDeclaration()) {
         promote_numbers(function);
         lower_loop_hints(function);
         trefoil::lower_boolean_arithmetic(function);
      }
#if LLVM_VERSION_MAJOR < 16
      hide_sampler_arguments(function);
#endif
   }
   trefoil::lower_built_ins(*module);
   trefoil::lower_intrinsics(*module);
   trefoil::lower_constants(*module);
   trefoil::lower_array_sizes(*module);
   trefoil::break_initializer_cycles(*module);

   log = trefoil::check_expressible(*module);
   if (!log.empty())
      return false;

   /* An intrinsic that the translator does not know then becomes an import, which the linker names.
    * So would some that it does know, which is why this is not always on. The options are a
    * variable of clc's.
    */
   if (any_of(module->functions(), is_unusual_intrinsic))
      const_cast<SPIRV::TranslatorOpts &>(options).setSPIRVAllowUnknownIntrinsics({"llvm."});
   return real_write_spirv(module, options, out, log);
}
