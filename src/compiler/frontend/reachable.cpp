#include "compiler/frontend/reachable.hpp"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/ExprCXX.h>

namespace ingot::compiler {
using namespace clang;
namespace {

class ReachWalker final : public DynamicRecursiveASTVisitor {
 public:
  ReachWalker(llvm::function_ref<void(const Decl&)> on_declaration,
              llvm::function_ref<void(const Expr&)> on_expression)
      : on_declaration_(on_declaration), on_expression_(on_expression) {
    ShouldVisitImplicitCode = true;
  }

  void run(const Decl& root) {
    queue(&root);
    if (const auto* kernel = dyn_cast<FunctionDecl>(&root)) {
      for (const ParmVarDecl* parameter : kernel->parameters()) reach_members(parameter->getType());
    }
    while (!pending_.empty()) TraverseDecl(const_cast<Decl*>(pending_.pop_back_val()));
  }

  bool VisitExpr(Expr* expression) override {
    if (on_expression_) on_expression_(*expression);
    if (const auto* reference = dyn_cast<DeclRefExpr>(expression)) {
      reach(reference->getDecl());
    } else if (const auto* member = dyn_cast<MemberExpr>(expression)) {
      reach(member->getMemberDecl());
    } else if (const auto* call = dyn_cast<CXXConstructExpr>(expression)) {
      reach(call->getConstructor());
      reach_destructors(*call->getConstructor()->getParent());
    } else if (const auto* inherited = dyn_cast<CXXInheritedCtorInitExpr>(expression)) {
      reach(inherited->getConstructor());
    } else if (const auto* list = dyn_cast<InitListExpr>(expression)) {
      if (const auto* record = list->getType()->getAsCXXRecordDecl()) reach_destructors(*record);
    }
    return true;
  }

  bool VisitVarDecl(VarDecl* variable) override {
    if (!variable->isFileVarDecl()) on_declaration_(*variable);
    return true;
  }

 private:
  void reach(const Decl* declaration) {
    if (const auto* function = dyn_cast<FunctionDecl>(declaration)) {
      const FunctionDecl* definition = function->getDefinition();
      queue(definition ? definition : function->getCanonicalDecl());
    } else if (const auto* variable = dyn_cast<VarDecl>(declaration);
               variable && variable->isFileVarDecl()) {
      const VarDecl* initialized = variable->getInitializingDeclaration();
      queue(initialized ? initialized : variable->getMostRecentDecl());
    }
  }

  /// No expression stands for a destructor's call. Members and bases are reached as they are built.
  void reach_destructors(const CXXRecordDecl& record) {
    if (!record.hasDefinition() || record.hasTrivialDestructor()) return;
    if (const CXXDestructorDecl* destructor = record.getDestructor()) reach(destructor);
  }

  /// The members of a struct of arguments have attributes as parameters do.
  void reach_members(QualType type) {
    const RecordDecl* record = type->getAsRecordDecl();
    if (!record) return;
    for (const FieldDecl* field : record->fields()) {
      if (queue(field)) reach_members(field->getType());
    }
  }

  bool queue(const Decl* declaration) {
    if (!seen_.insert(declaration).second) return false;
    on_declaration_(*declaration);
    pending_.push_back(declaration);
    return true;
  }

  llvm::function_ref<void(const Decl&)> on_declaration_;
  llvm::function_ref<void(const Expr&)> on_expression_;
  llvm::DenseSet<const Decl*> seen_;
  SmallVector<const Decl*> pending_;
};

}  // namespace

void walk_reachable(const Decl& root, llvm::function_ref<void(const Decl&)> on_declaration,
                    llvm::function_ref<void(const Expr&)> on_expression) {
  ReachWalker(on_declaration, on_expression).run(root);
}

}  // namespace ingot::compiler
