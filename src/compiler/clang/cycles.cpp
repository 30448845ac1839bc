/* Variables whose initialisers point into themselves, or at each other.
 *
 * SPIR-V has no forward references among constants, so the translator (15 to 22) recurses until it
 * crashes. An initialiser may hold the address of an import, though. So each variable that may be
 * in a cycle gets an import to stand for it, which src/compiler/link/symbols.rs resolves.
 */

#include <llvm/IR/Module.h>
#include <llvm/Transforms/Utils/ValueMapper.h>

#include "passes.h"

using namespace llvm;

namespace {

const char own_variable[] = "trefoil.variable.";

} /* namespace */

void
trefoil::break_initializer_cycles(Module &module)
{
   std::vector<GlobalVariable *> holders;
   for (GlobalVariable &variable : module.globals()) {
      if (variable.hasInitializer() && !variable.hasAppendingLinkage() &&
          variable.getInitializer()->needsRelocation())
         holders.push_back(&variable);
   }

   ValueToValueMapTy stand_ins;
   std::vector<GlobalVariable *> imports;
   for (GlobalVariable *holder : holders) {
      if (!holder->hasName())
         holder->setName("unnamed");
      imports.push_back(new GlobalVariable(
         module, holder->getValueType(), holder->isConstant(), GlobalValue::ExternalLinkage,
         nullptr, own_variable + holder->getName(), nullptr, GlobalValue::NotThreadLocal,
         holder->getAddressSpace()));
      stand_ins[holder] = imports.back();
   }

   for (GlobalVariable *holder : holders)
      holder->setInitializer(MapValue(holder->getInitializer(), stand_ins));
   for (GlobalVariable *import : imports) {
      if (import->use_empty())
         import->eraseFromParent();
   }
}
