/* A clang plugin, `-add-plugin trefoil-dialect`, for the C that other OpenCL compilers take, and
 * that clang (15 to 19) does not as clc sets it up:
 *
 *    `long long` is `long`, where clang gives it 128 bits.
 *    `extern inline` defines a function, where -fgnu89-inline only declares one.
 *    A program's overloads add to the built-in ones, where -fdeclare-opencl-builtins hides those.
 *
 * With the argument `distinct-long-long`, that type still has 64 bits but is a type of its own.
 * mod.rs asks for this when a program has failed because it tells the two types apart.
 */

#include <clang/AST/ASTConsumer.h>
#include <clang/AST/Attr.h>
#include <clang/AST/Mangle.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/TargetInfo.h>
#include <clang/Frontend/CompilerInstance.h>
#include <clang/Frontend/FrontendPluginRegistry.h>
#include <clang/Sema/Lookup.h>
#include <clang/Sema/Sema.h>
#include <llvm/ADT/MapVector.h>
#include <llvm/Config/llvm-config.h>

#include "passes.h"
#include "trefoil/compiler.h"

using namespace clang;

#if LLVM_VERSION_MAJOR < 21
using DeviceKernelAttr = OpenCLKernelAttr;
#endif

namespace {

bool
have_same_parameters(const FunctionDecl *a, const FunctionDecl *b)
{
   const auto is_same = [](const ParmVarDecl *x, const ParmVarDecl *y) {
      return x->getASTContext().hasSameUnqualifiedType(x->getType(), y->getType());
   };
   return std::equal(a->param_begin(), a->param_end(), b->param_begin(), b->param_end(), is_same);
}

/* Whether the source spells a type with `long long`, even through typedefs and pointers. */
bool
is_written_long_long(const TypeSourceInfo *type)
{
   for (TypeLoc part = type ? type->getTypeLoc() : TypeLoc(); part; part = part.getNextTypeLoc()) {
      if (const auto name = part.getAs<TypedefTypeLoc>())
         return is_written_long_long(name.getTypePtr()->getDecl()->getTypeSourceInfo());
      if (const auto built_in = part.getAs<BuiltinTypeLoc>())
         return built_in.getWrittenWidthSpec() == TypeSpecifierWidth::LongLong;
   }
   return false;
}

bool
agree_on_long_long(const FunctionDecl *a, const FunctionDecl *b)
{
   const auto agree = [](const ParmVarDecl *x, const ParmVarDecl *y) {
      return is_written_long_long(x->getTypeSourceInfo()) ==
             is_written_long_long(y->getTypeSourceInfo());
   };
   return std::equal(a->param_begin(), a->param_end(), b->param_begin(), b->param_end(), agree);
}

/* Programs declare functions of these families that their compiler has left out. */
bool
may_be_undeclared_built_in(StringRef name)
{
   const char *const families[] = {"__", "get_", "intel_", "sub_group_", "work_group_"};
   return llvm::any_of(families, [&](const char *start) { return name.find(start) == 0; });
}

/* clang 21 and 22 give a kernel's `__asm__` name to its body too, so the kernel calls itself and
 * the body is lost. The name travels as a section instead, and translator.cpp renames both.
 */
void
defer_renaming(FunctionDecl *kernel)
{
   const auto *label = kernel->getAttr<AsmLabelAttr>();
   if (!label)
      return;
   const std::string section = trefoil::rename_prefix + label->getLabel().str();
   kernel->dropAttr<AsmLabelAttr>();
   kernel->dropAttr<SectionAttr>();
   kernel->addAttr(SectionAttr::CreateImplicit(kernel->getASTContext(), section));
}

/* Sees each declaration before the code generator does. */
class adjust_declarations : public ASTConsumer {
public:
   adjust_declarations(CompilerInstance &compiler, bool distinct_long_long)
       : compiler(compiler), distinct_long_long(distinct_long_long)
   {
   }

   void Initialize(ASTContext &context) override
   {
      if (distinct_long_long)
         return;
      /* With a type of its own, 1ULL would make a call of any built-in ambiguous. */
      context.LongLongTy = context.LongTy;
      context.UnsignedLongLongTy = context.UnsignedLongTy;
   }

   /* This is clang's only call between a function's heading and its body. */
   bool shouldSkipFunctionBody(Decl *declaration) override
   {
      if (auto *function = dyn_cast<FunctionDecl>(declaration))
         note_overload(function);
      reveal_built_ins();
      return false;
   }

   bool HandleTopLevelDecl(DeclGroupRef group) override
   {
      conceal_built_ins();
      for (Decl *declaration : group) {
         auto *function = dyn_cast<FunctionDecl>(declaration);
         if (!function)
            continue;
         if (LLVM_VERSION_MAJOR >= 21 && function->hasAttr<DeviceKernelAttr>())
            defer_renaming(function);
         if (!function->doesThisDeclarationHaveABody())
            note_overload(function);
         else if (function->isInlineSpecified() && function->getStorageClass() == SC_Extern)
            function->setStorageClass(SC_None);
      }
      return true;
   }

private:
   /* The built-ins of a name that the program has overloaded, but for those that it has redeclared.
    */
   std::vector<FunctionDecl *> &built_ins_like(const FunctionDecl *function)
   {
      const auto [entry, is_new] = hidden.insert({function->getIdentifier(), {}});
      if (is_new) {
         Sema &sema = compiler.getSema();
         LookupResult result(sema, function->getDeclName(), function->getLocation(),
                             Sema::LookupOrdinaryName);
         result.suppressDiagnostics();
         sema.LookupBuiltin(result);
         for (NamedDecl *found : result) {
            if (auto *built_in = dyn_cast<FunctionDecl>(found))
               entry->second.push_back(built_in);
         }
      }
      return entry->second;
   }

   void note_overload(FunctionDecl *function)
   {
      const FunctionDecl *previous = function->getPreviousDecl();
      if (!function->hasAttr<OverloadableAttr>() || function->isInvalidDecl() ||
          compiler.getSourceManager().isInSystemHeader(function->getLocation()))
         return;
      if (previous && !previous->isImplicit()) {
         check_redeclaration(function, previous);
         return;
      }

      std::vector<FunctionDecl *> &built_ins = built_ins_like(function);
      const size_t count = built_ins.size();
      llvm::erase_if(built_ins,
                     [&](FunctionDecl *other) { return have_same_parameters(function, other); });
      if (built_ins.size() == count && !may_be_undeclared_built_in(function->getName()))
         mark_as_own(function);
   }

   /* clang reports two definitions, but would take two declarations for one function. */
   void check_redeclaration(const FunctionDecl *function, const FunctionDecl *previous)
   {
      if (agree_on_long_long(function, previous))
         return;
      DiagnosticsEngine &diagnostics = compiler.getDiagnostics();
      const unsigned id =
         diagnostics.getCustomDiagID(DiagnosticsEngine::Error, "conflicting types for %0");
      diagnostics.Report(function->getLocation(), id) << function;
   }

   /* translator.cpp does this for definitions, but cannot tell whose a declaration is. */
   static void mark_as_own(FunctionDecl *function)
   {
      if (function->hasAttr<AsmLabelAttr>() || function->hasAttr<DeviceKernelAttr>())
         return;
      ASTContext &context = function->getASTContext();
      const std::string name = trefoil::own_prefix + ASTNameGenerator(context).getName(function);
      function->addAttr(AsmLabelAttr::CreateImplicit(context, name));
   }

   /* Only within bodies, so that no later overload of the program's conflicts with a built-in. */
   void reveal_built_ins()
   {
      conceal_built_ins();
      for (const auto &[name, built_ins] : hidden) {
         for (FunctionDecl *built_in : built_ins) {
            if (compiler.getSema().IdResolver.tryAddTopLevelDecl(built_in, name))
               revealed.push_back(built_in);
         }
      }
   }

   void conceal_built_ins()
   {
      for (FunctionDecl *built_in : revealed)
         compiler.getSema().IdResolver.RemoveDecl(built_in);
      revealed.clear();
   }

   CompilerInstance &compiler;
   const bool distinct_long_long;
   llvm::MapVector<const IdentifierInfo *, std::vector<FunctionDecl *>> hidden;
   std::vector<FunctionDecl *> revealed;
};

class dialect : public PluginASTAction {
   ActionType getActionType() override { return CmdlineBeforeMainAction; }

   bool ParseArgs(const CompilerInstance &, const std::vector<std::string> &arguments) override
   {
      distinct_long_long = llvm::is_contained(arguments, "distinct-long-long");
      return true;
   }

   std::unique_ptr<ASTConsumer> CreateASTConsumer(CompilerInstance &compiler, StringRef) override
   {
      TransferrableTargetInfo &target = compiler.getTarget();
      target.LongLongWidth = target.LongWidth;
      target.LongLongAlign = target.LongAlign;
#if LLVM_VERSION_MAJOR >= 20
      /* See -fpreserve-vec3-type in clc.cpp. */
      compiler.getLangOpts().PreserveVec3Type = true;
#endif
      /* For clang to call shouldSkipFunctionBody. No body is skipped. */
      compiler.getFrontendOpts().SkipFunctionBodies = true;
      return std::make_unique<adjust_declarations>(compiler, distinct_long_long);
   }

   bool distinct_long_long = false;
};

} /* namespace */

void
trefoil_register_clang_dialect(void)
{
   static FrontendPluginRegistry::Add<dialect> plugin("trefoil-dialect",
                                                      "takes other compilers' C");
}
