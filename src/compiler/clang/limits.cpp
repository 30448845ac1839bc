/* A clang plugin, `-add-plugin trefoil-limits`, that gives up on a source which would take clang hours
 * or all its stack. docs/limits.md has the same numbers. clang cannot be told to stop, so it is left
 * through the guard.
 */

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Scope.h>
#include <clang/Sema/Sema.h>

#include "trefoil/compiler.h"

#define MAX_TOKENS 4000000
#define MAX_EXPRESSION_TOKENS 50000
#define MAX_NESTING 1000

#define QUOTE(text) #text
#define NUMBER(macro) QUOTE(macro)

namespace {

class watcher : public clang::PPCallbacks {
public:
   explicit watcher(const clang::CompilerInstance &compiler) : compiler(compiler) {}

   void see(const clang::Token &token)
   {
      count();
      if (token.isOneOf(clang::tok::semi, clang::tok::comma, clang::tok::l_brace, clang::tok::eod))
         expression_tokens = 0;
      else if (++expression_tokens > MAX_EXPRESSION_TOKENS)
         trefoil_guard_abandon("an expression has more than " NUMBER(MAX_EXPRESSION_TOKENS) " tokens");

      /* A statement and its body each have a scope. */
      const clang::Scope *scope = compiler.hasSema() ? compiler.getSema().getCurScope() : nullptr;
      if (scope && scope->getDepth() / 2 > MAX_NESTING + 1)
         trefoil_guard_abandon("statements nest more than " NUMBER(MAX_NESTING) " deep");
   }

   /* A macro may expand to nothing but other macros. */
   void MacroExpands(const clang::Token &, const clang::MacroDefinition &, clang::SourceRange,
                     const clang::MacroArgs *) override
   {
      count();
   }

private:
   void count()
   {
      if (++tokens > MAX_TOKENS)
         trefoil_guard_abandon("the source expands to more than " NUMBER(MAX_TOKENS) " tokens");
   }

   const clang::CompilerInstance &compiler;
   unsigned tokens = 0, expression_tokens = 0;
};

class limit_source : public clang::PluginASTAction {
   bool ParseArgs(const clang::CompilerInstance &compiler, const std::vector<std::string> &) override
   {
      clang::Preprocessor &preprocessor = compiler.getPreprocessor();
      auto callbacks = std::make_unique<watcher>(compiler);
      preprocessor.setTokenWatcher([own = callbacks.get()](const clang::Token &token) { own->see(token); });
      /* Also the tokens of a macro's arguments, which can double at each level before the parser sees any. */
      preprocessor.setPreprocessToken(true);
      preprocessor.addPPCallbacks(std::move(callbacks));
      return false;
   }

   std::unique_ptr<clang::ASTConsumer> CreateASTConsumer(clang::CompilerInstance &, llvm::StringRef) override
   {
      return std::make_unique<clang::ASTConsumer>();
   }
};

} /* namespace */

void
trefoil_register_clang_limits(void)
{
   static clang::FrontendPluginRegistry::Add<limit_source> plugin("trefoil-limits", "bounds a source's size");
}
