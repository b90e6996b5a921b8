#include "compiler/frontend/deferred_generator.hpp"

#include <clang/AST/GlobalDecl.h>
#include <llvm/IR/Module.h>

#include "compiler/frontend/folding_hooks.hpp"

namespace ingot::compiler {
using namespace clang;

bool DeferredGenerator::HandleTopLevelDecl(DeclGroupRef group) {
  // The generator's work loads more of the precompiled library, whose definitions arrive here.
  if (generating_) return generator_->HandleTopLevelDecl(group);
  llvm::append_range(held_, group);
  return true;
}

void DeferredGenerator::HandleCXXStaticMemberVarInstantiation(VarDecl* variable) {
  HandleTopLevelDecl(DeclGroupRef(variable));
}

std::string DeferredGenerator::symbol_of(const Decl& declaration) const {
  const auto* variable = dyn_cast<VarDecl>(&declaration);
  return generator_
      ->GetMangledName(variable ? GlobalDecl(variable) : cast<FunctionDecl>(&declaration))
      .str();
}

std::unique_ptr<llvm::Module> DeferredGenerator::generate(const FunctionDecl& kernel,
                                                          const UnavailableCode& unavailable) {
  const NoFoldingToPoison guard;
  generating_ = true;
  for (Decl* declaration : held_) pass_on(*declaration, kernel, unavailable);
  // Taking its address makes Clang emit a kernel that is static or inline.
  generator_->GetAddrOfGlobal(&kernel, /*isForDefinition=*/false);
  generator_->HandleTranslationUnit(kernel.getASTContext());
  return generator_->ReleaseModule();
}

/// The generator emits an external definition even if nothing refers to it, so those stay behind.
void DeferredGenerator::pass_on(Decl& declaration, const FunctionDecl& kernel,
                                const UnavailableCode& unavailable) {
  if (isa<NamespaceDecl, LinkageSpecDecl, RecordDecl>(declaration)) {
    for (Decl* member : cast<DeclContext>(declaration).decls()) {
      // The generator finds a method's body in its class when it needs it.
      if (!isa<CXXMethodDecl>(member)) pass_on(*member, kernel, unavailable);
    }
  } else if (isa<FunctionDecl, VarDecl>(declaration) &&
             (&declaration == &kernel || declaration.isFromASTFile() ||
              declaration.isReferenced() || declaration.isUsed()) &&
             !unavailable.is_broken(declaration)) {
    generator_->HandleTopLevelDecl(DeclGroupRef(&declaration));
  }
}

}  // namespace ingot::compiler
