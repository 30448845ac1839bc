/* A clang plugin, `-add-plugin trefoil-limits`, that refuses a source which would take clang hours
 * or all its stack. docs/reference/limits.md has the same numbers.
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
/* clang may take 100 bytes for each element of an initialiser. limits.rs has the same limit. */
const unsigned max_constant = 64 << 20;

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

   /* Checks the variables that have been declared in the current function or file since the last
    * call. A variable is declared before its initialiser is read, and one of no given length is
    * complete before any code is made for it.
    */
   void see_new_variables()
   {
      const DeclContext *context = compiler.getSema().CurContext;
      if (!context || context->decls_empty())
         return;
      /* The last of those that were seen is checked again, since it may have been incomplete. */
      const Decl *&last = last_declarations[context];
      for (const Decl *next = last ? last : *context->decls_begin(); next && !refused;
           next = next->getNextDeclInContext()) {
         if (const auto *variable = dyn_cast<VarDecl>(next))
            check(*variable);
         last = next;
      }
   }

private:
   void check(const VarDecl &variable)
   {
      const QualType type = variable.getType();
      if (variable.isInvalidDecl() || type->isIncompleteType() || !type->isConstantSizeType() ||
          variable.hasExternalStorage())
         return;
      /* limits.rs refuses a private variable of far less. A `global` one may be all zeros. */
      const LangAS space = type.getAddressSpace();
      if (compiler.getASTContext().getTypeSizeInChars(type).getQuantity() <= max_constant)
         return;
      if (space == LangAS::opencl_constant)
         refuse(variable, "more than %0 bytes in an initialiser", max_constant);
      else if (space == LangAS::opencl_private)
         refuse(variable, "more than %0 bytes in a private variable", max_constant);
   }

   void check(const Token &token)
   {
      count(token);
      if (follows_equals && token.is(tok::l_brace) && compiler.hasSema())
         see_new_variables();
      follows_equals = token.is(tok::equal);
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
   llvm::DenseMap<const DeclContext *, const Decl *> last_declarations;
   unsigned tokens = 0;
   unsigned expression_tokens = 0;
   bool follows_equals = false;
   bool refused = false;
   bool swallowing = false;
};

class show_declarations : public ASTConsumer {
public:
   explicit show_declarations(watcher &to) : to(to) {}

   bool HandleTopLevelDecl(DeclGroupRef) override
   {
      to.see_new_variables();
      return true;
   }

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
      return std::make_unique<show_declarations>(*own);
   }
};

} /* namespace */

void
trefoil_register_clang_limits(void)
{
   static FrontendPluginRegistry::Add<limit_source> plugin("trefoil-limits",
                                                           "bounds a source's size");
}
