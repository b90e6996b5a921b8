// Where MSL gives a variable its value in another way than C++ does: function constants, inputs at
// program scope, and threadgroup memory. Also the variables that MSL does not allow.
#include <clang/Basic/SourceManager.h>
#include <clang/Sema/Scope.h>

#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/conversions.hpp"
#include "compiler/frontend/diagnostics.hpp"
#include "compiler/frontend/entry_point.hpp"
#include "compiler/frontend/function_constants.hpp"
#include "compiler/frontend/program_inputs.hpp"
#include "compiler/frontend/sema_hook.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(ActOnUninitializedDecl, "_ZN5clang4Sema22ActOnUninitializedDeclEPNS_4DeclE", void,
                uninitialized, Decl*);
INGOT_SEMA_HOOK(AddInitializerToDecl, "_ZN5clang4Sema20AddInitializerToDeclEPNS_4DeclEPNS_4ExprEb",
                void, initialized, Decl*, Expr*, bool);

namespace {

void refuse_variable(Sema& sema, VarDecl& variable, const Twine& message) {
  report_error(sema.getDiagnostics(), variable.getLocation(), message);
  sema.ActOnInitializerError(&variable);
  variable.setInvalidDecl();
}

bool is_threadgroup(const VarDecl& variable) {
  return variable.getType().getAddressSpace() == LangAS::opencl_local;
}

/// A kernel has no memory that outlives it but its buffers, so nothing could hold such a variable.
void refuse_if_mutable_static(Sema& sema, VarDecl& variable) {
  const QualType type = variable.getType();
  if (variable.isInvalidDecl() || !variable.hasGlobalStorage() || type->isDependentType() ||
      type->isReferenceType() || type.isConstant(sema.getASTContext()) ||
      variable.isThisDeclarationADefinition() == VarDecl::DeclarationOnly) {
    return;
  }
  refuse_variable(
      sema, variable,
      variable.isFileVarDecl()
          ? "a program-scope variable must be in the 'constant' address space; to share "
            "a value that changes, pass a buffer"
          : "a static variable must be constant; to share a value that changes, pass a "
            "buffer");
}

void declare_threadgroup(Sema& sema, VarDecl& variable) {
  if (variable.getType()->isUndeducedType()) {
    return refuse_variable(sema, variable,
                           "a threadgroup variable takes no initializer to deduce its type from");
  }
  // No constructor runs on threadgroup memory.
  if (!variable.getType()->isDependentType()) {
    sema.RequireCompleteType(variable.getLocation(), variable.getType(),
                             diag::err_typecheck_decl_incomplete_type);
  }
  variable.addAttr(SectionAttr::CreateImplicit(sema.getASTContext(), kThreadgroupSection));
}

QualType without_address_space(const ASTContext& context, QualType type) {
  Qualifiers qualifiers;
  type = context.getUnqualifiedArrayType(type, qualifiers);
  qualifiers.removeAddressSpace();
  return context.getQualifiedType(type, qualifiers);
}

/// The entry point stores the value once for the threadgroup, before the kernel starts. If each
/// thread stored it at the declaration, a late one would undo what the others had done since. So
/// the value has to be known by then, and the declaration must not be reached twice.
void initialize_threadgroup(Sema& sema, VarDecl& variable, Expr* initializer, bool direct) {
  if (variable.getType()->isUndeducedType()) return declare_threadgroup(sema, variable);
  const auto* function = dyn_cast<FunctionDecl>(variable.getDeclContext());
  const bool in_loop = !sema.inTemplateInstantiation() && sema.getCurScope()->getContinueParent();
  if (!function || !is_kernel(*function) || in_loop) {
    return refuse_variable(sema, variable,
                           "a threadgroup variable can have an initializer only in a kernel's own "
                           "body, outside any loop; assign it in one thread, before a barrier");
  }
  // Clang refuses any initializer in this address space. An array may get its bound from this one.
  ASTContext& context = sema.getASTContext();
  variable.setType(without_address_space(context, variable.getType()));
  clang_initialized(sema, &variable, initializer, direct);
  variable.setType(context.getAddrSpaceQualType(variable.getType(), LangAS::opencl_local));
  if (variable.isInvalidDecl() || variable.isTemplated() || !variable.hasInit() ||
      variable.getInit()->isValueDependent()) {
    return;
  }
  const auto is_unset = [](const auto& use) { return !use.second.entry->defined; };
  if (!variable.evaluateValue() &&
      llvm::none_of(FunctionConstants::current().used_by(variable), is_unset)) {
    return refuse_variable(sema, variable,
                           "a threadgroup variable's initializer must be a constant; assign it in "
                           "one thread, before a barrier");
  }
  variable.addAttr(
      SectionAttr::CreateImplicit(sema.getASTContext(), kInitializedThreadgroupSection));
}

}  // namespace

void hook_uninitialized(Sema& sema, Decl* declaration) {
  auto* variable = dyn_cast_or_null<VarDecl>(declaration);
  if (!variable || variable->isInvalidDecl()) return clang_uninitialized(sema, declaration);
  if (ProgramInputs::is_input(*variable)) return ProgramInputs::current().declare(sema, *variable);
  if (find_attribute(*variable, "function_constant")) {
    return FunctionConstants::current().declare(*variable);
  }
  if (is_threadgroup(*variable)) return declare_threadgroup(sema, *variable);
  // A static member may have its value in the class, or in its definition after the class.
  if (variable->getType().getAddressSpace() == LangAS::opencl_constant &&
      (variable->getAnyInitializer() ||
       (variable->isStaticDataMember() &&
        variable->isThisDeclarationADefinition() == VarDecl::DeclarationOnly))) {
    return;
  }
  clang_uninitialized(sema, declaration);
  refuse_if_mutable_static(sema, *variable);
}

void hook_initialized(Sema& sema, Decl* declaration, Expr* initializer, bool direct) {
  auto* variable = dyn_cast_or_null<VarDecl>(declaration);
  if (!variable || variable->isInvalidDecl()) {
    return clang_initialized(sema, declaration, initializer, direct);
  }
  if (ProgramInputs::is_input(*variable)) {
    return refuse_variable(sema, *variable, "a built-in or a binding cannot have an initializer");
  }
  if (find_attribute(*variable, "function_constant") &&
      !FunctionConstants::current().is_declared(*variable)) {
    report_error(sema.getDiagnostics(), variable->getLocation(),
                 "a function constant cannot have an initializer");
  }
  if (is_threadgroup(*variable))
    return initialize_threadgroup(sema, *variable, initializer, direct);
  if (!variable->getType()->isReferenceType()) initializer = without_coherence(sema, initializer);
  clang_initialized(sema, declaration, initializer, direct);
  refuse_if_mutable_static(sema, *variable);
}

}  // namespace ingot::compiler
