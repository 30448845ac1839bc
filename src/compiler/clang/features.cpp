/* clc switches off each optional part of OpenCL C that it has no flag for, after any -cl-ext. A
 * clang plugin runs later, and still before the parser asks. This one switches on those in its
 * arguments:
 *
 *    -add-plugin trefoil -plugin-arg-trefoil cl_khr_int64_base_atomics
 */

#include <clang/AST/ASTConsumer.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>

#include "trefoil/compiler.h"

namespace {

class enable_features : public clang::PluginASTAction {
   bool ParseArgs(const clang::CompilerInstance &compiler,
                  const std::vector<std::string> &features) override
   {
      for (const std::string &feature : features)
         compiler.getTarget().getSupportedOpenCLOpts()[feature] = true;

      /* It has no more to do, so clang need not ask it for a consumer. */
      return false;
   }

   std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &,
                                                         llvm::StringRef) override
   {
      return std::make_unique<clang::ASTConsumer>();
   }
};

} /* namespace */

void
trefoil_register_clang_plugin(void)
{
   static clang::FrontendPluginRegistry::Add<enable_features> plugin("trefoil",
                                                                     "enables OpenCL C features");
}
