/* A clang plugin, `-add-plugin trefoil-limits`, that refuses a source which would take clang hours
 * or all its stack. docs/limits.md has the same numbers.
 *
 * A fatal error only silences clang, which would still read to the end. So the rest of the source
 * is then swallowed, and clang unwinds as it does for a file that has been cut short.
 */

#include <clang/AST/ASTConsumer.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Lex/Preprocessor.h>
#include <clang/Sema/Scope.h>
#include <clang/Sema/Sema.h>

#include "trefoil/compiler.h"

using namespace clang;

namespace {

const unsigned max_tokens = 4000000;
const unsigned max_expression_tokens = 50000;
const unsigned max_nesting = 1000;
/* clang checks this one itself, but its default differs between versions. */
const unsigned max_brackets = 256;
/* clang 22 visits each of them. limits.rs has the real limit, for the structs that are used. */
const unsigned max_members = 100000000;

class watcher : public PPCallbacks {
public:
   explicit watcher(const CompilerInstance &compiler) : compiler(compiler) {}

   void see(Token &token)
   {
      if (!refused)
         check(token);
      else if (swallowing)
         anonymize(token);
      else if (token.isNot(tok::l_paren)) /* The preprocessor may have peeked at this already. */
         swallow_from(token);
   }

   /* A macro may expand to nothing but other macros, and so give no token to see. */
   void MacroExpands(const Token &name, const MacroDefinition &, SourceRange,
                     const MacroArgs *) override
   {
      if (refused)
         name.getIdentifierInfo()->setHasMacroDefinition(false);
      else
         count(name);
   }

   void see(const RecordDecl &record)
   {
      uint64_t count = 0;
      for (const FieldDecl *field : record.fields()) {
         const Type *element = field->getType()->getBaseElementTypeUnsafe();
         count += 1 + members.lookup(element->getAsRecordDecl());
      }
      members[&record] = count;
      if (count > max_members && !refused)
         refuse(record, "more than %0 members of a struct, with those of its members", max_members);
   }

private:
   void check(const Token &token)
   {
      count(token);
      if (token.isOneOf(tok::semi, tok::comma, tok::l_brace, tok::eod))
         expression_tokens = 0;
      else if (++expression_tokens > max_expression_tokens)
         refuse(token, "an expression has more than %0 tokens", max_expression_tokens);

      /* A statement and its body each have a scope. */
      const Scope *scope = compiler.hasSema() ? compiler.getSema().getCurScope() : nullptr;
      if (scope && scope->getDepth() / 2 > max_nesting + 1)
         refuse(token, "statements nest more than %0 deep", max_nesting);
   }

   void count(const Token &token)
   {
      if (++tokens > max_tokens)
         refuse(token, "the source expands to more than %0 tokens", max_tokens);
   }

   template <typename Place, unsigned size>
   void refuse(const Place &place, const char (&message)[size], unsigned limit)
   {
      DiagnosticsEngine &diagnostics = compiler.getDiagnostics();
      const unsigned id = diagnostics.getCustomDiagID(DiagnosticsEngine::Fatal, message);
      diagnostics.Report(place.getLocation(), id) << limit;
      refused = true;
   }

   /* Makes a token the end of the directive, macro argument or file that it is in. */
   void swallow_from(Token &token)
   {
      swallowing = true;
      while (!token.isOneOf(tok::eof, tok::eod))
         compiler.getPreprocessor().Lex(token);
      swallowing = false;
   }

   /* A directive with no name includes no file and defines no macro. */
   static void anonymize(Token &token)
   {
      if (!token.isAnnotation() && token.isNot(tok::raw_identifier) && token.getIdentifierInfo()) {
         token.setKind(tok::unknown);
         token.setIdentifierInfo(nullptr);
      }
   }

   const CompilerInstance &compiler;
   llvm::DenseMap<const RecordDecl *, uint64_t> members;
   unsigned tokens = 0;
   unsigned expression_tokens = 0;
   bool refused = false;
   bool swallowing = false;
};

class show_records : public ASTConsumer {
public:
   explicit show_records(watcher &to) : to(to) {}

   void HandleTagDeclDefinition(TagDecl *tag) override
   {
      if (const auto *record = dyn_cast<RecordDecl>(tag))
         to.see(*record);
   }

private:
   watcher &to;
};

class limit_source : public PluginASTAction {
   ActionType getActionType() override { return CmdlineBeforeMainAction; }

   bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &) override
   {
      return true;
   }

   std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override
   {
      compiler.getLangOpts().BracketDepth = max_brackets;

      Preprocessor &preprocessor = compiler.getPreprocessor();
      watcher *own = new watcher(compiler);
      preprocessor.addPPCallbacks(std::unique_ptr<watcher>(own));
      /* The token is the one that Preprocessor::Lex is about to return, and is not itself const. */
      preprocessor.setTokenWatcher(
         [own](const Token &token) { own->see(const_cast<Token &>(token)); });
      /* A macro's arguments can double at each level before the parser sees any token. */
      preprocessor.setPreprocessToken(true);
      return std::make_unique<show_records>(*own);
   }
};

} /* namespace */

void
trefoil_register_clang_limits(void)
{
   static FrontendPluginRegistry::Add<limit_source> plugin("trefoil-limits",
                                                           "bounds a source's size");
}
