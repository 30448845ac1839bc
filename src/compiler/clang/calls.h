/* Finding and making calls, for the passes over LLVM IR. */
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

namespace trefoil {

/* A copy of the list, so that the calls can be replaced. */
inline std::vector<llvm::CallInst *>
calls_of(llvm::Function &function)
{
   std::vector<llvm::CallInst *> calls;
   for (llvm::User *user : function.users()) {
      auto *call = llvm::dyn_cast<llvm::CallInst>(user);
      if (call && call->getCalledFunction() == &function)
         calls.push_back(call);
   }
   return calls;
}

/* A function of OpenCL C, by its name and the mangled types of its parameters. */
inline llvm::CallInst *
call_built_in(llvm::IRBuilder<> &builder, const std::string &name, const std::string &parameters,
              llvm::Type *result, llvm::ArrayRef<llvm::Value *> arguments)
{
   std::vector<llvm::Type *> types;
   for (const llvm::Value *argument : arguments)
      types.push_back(argument->getType());
   llvm::FunctionCallee callee = builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      "_Z" + std::to_string(name.size()) + name + parameters,
      llvm::FunctionType::get(result, types, false));
   llvm::cast<llvm::Function>(callee.getCallee()->stripPointerCasts())
      ->setCallingConv(llvm::CallingConv::SPIR_FUNC);

   llvm::CallInst *call = builder.CreateCall(callee, arguments);
   call->setCallingConv(llvm::CallingConv::SPIR_FUNC);
   return call;
}

inline void
replace(llvm::Instruction *old, llvm::Value *value)
{
   old->replaceAllUsesWith(value);
   old->eraseFromParent();
}

} /* namespace trefoil */
