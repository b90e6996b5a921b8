// Where MSL allows an address space in a declaration and C++ does not.
#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/diagnostics.hpp"
#include "compiler/frontend/function_constants.hpp"
#include "compiler/frontend/sema_hook.hpp"
#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK("_ZN5clang4Sema20GetTypeForDeclaratorERNS_10DeclaratorE", TypeSourceInfo*,
                declarator_type, Declarator&);
INGOT_SEMA_HOOK("_ZN5clang4Sema22ActOnUninitializedDeclEPNS_4DeclE", void, uninitialized, Decl*);
INGOT_SEMA_HOOK("_ZN5clang4Sema20AddInitializerToDeclEPNS_4DeclEPNS_4ExprEb", void, initialized,
                Decl*, Expr*, bool);

namespace {

LangAS method_space(const Declarator& declarator) {
  if (const DeclSpec* qualifiers = declarator.getFunctionTypeInfo().MethodQualifiers) {
    for (const ParsedAttr& attribute : qualifiers->getAttributes()) {
      if (attribute.asOpenCLLangAS() != LangAS::Default) return attribute.asOpenCLLangAS();
    }
  }
  return LangAS::Default;
}

QualType with_method_qualifiers(ASTContext& context, QualType type, Qualifiers added) {
  const auto* prototype = dyn_cast<FunctionProtoType>(type);
  if (!prototype) return type;
  FunctionProtoType::ExtProtoInfo extra = prototype->getExtProtoInfo();
  extra.TypeQuals.addQualifiers(added);
  return context.getFunctionType(prototype->getReturnType(), prototype->getParamTypes(), extra);
}

/// The methods declared so far that this one overloads or defines.
SmallVector<CXXMethodDecl*> namesakes(Sema& sema, Declarator& declarator) {
  const CXXScopeSpec& scope = declarator.getCXXScopeSpec();
  const auto* record = dyn_cast_or_null<CXXRecordDecl>(
      scope.isSet() ? sema.computeDeclContext(scope, /*EnteringContext=*/true) : sema.CurContext);
  SmallVector<CXXMethodDecl*> methods;
  if (!record || !declarator.hasName() || declarator.getDeclSpec().isFriendSpecified() ||
      declarator.getDeclSpec().getStorageClassSpec() == DeclSpec::SCS_static) {
    return methods;
  }
  for (NamedDecl* member : record->lookup(sema.GetNameForDeclarator(declarator).getName())) {
    auto* method = dyn_cast_or_null<CXXMethodDecl>(member->getAsFunction());
    if (method && method->isInstance()) methods.push_back(method);
  }
  return methods;
}

/// Overload resolution honours a method's address space, but only OpenCL mode records it. It also
/// skips the check for an object in the default space unless some other qualifier differs. So such
/// methods get `__restrict`, which no object has, and their overloads get it to stay comparable.
void qualify_method(Sema& sema, Declarator& declarator, TypeSourceInfo& info) {
  ASTContext& context = sema.getASTContext();
  const Qualifiers restricted = Qualifiers::fromCVRMask(Qualifiers::Restrict);
  Qualifiers added;
  if (const LangAS space = method_space(declarator); space != LangAS::Default) {
    added.setAddressSpace(space);
  }
  if (!declarator.isCtorOrDtor()) {
    const SmallVector<CXXMethodDecl*> others = namesakes(sema, declarator);
    if (added.hasAddressSpace() || llvm::any_of(others, [](const CXXMethodDecl* method) {
          return method->getMethodQualifiers().hasRestrict();
        })) {
      added.addRestrict();
      for (CXXMethodDecl* method : others) {
        method->setType(with_method_qualifiers(context, method->getType(), restricted));
        if (TypeSourceInfo* written = method->getTypeSourceInfo()) {
          written->overrideType(with_method_qualifiers(context, written->getType(), restricted));
        }
      }
    }
  }
  if (!added.empty()) info.overrideType(with_method_qualifiers(context, info.getType(), added));
}

/// A `threadgroup` local is one object for all threads, which is what `static` says.
void share_threadgroup_local(Sema& sema, Declarator& declarator, QualType type) {
  DeclSpec& specifiers = declarator.getMutableDeclSpec();
  // Declarators share their specifiers, as in `threadgroup int a[2], *p;`.
  if (specifiers.getStorageClassSpec() == DeclSpec::SCS_static &&
      specifiers.getStorageClassSpecLoc().isInvalid()) {
    specifiers.ClearStorageClassSpecs();
  }
  if (type.getAddressSpace() != LangAS::opencl_local ||
      specifiers.getStorageClassSpec() != DeclSpec::SCS_unspecified) {
    return;
  }
  const char* previous = nullptr;
  unsigned diagnostic = 0;
  specifiers.SetStorageClassSpec(sema, DeclSpec::SCS_static, {}, previous, diagnostic,
                                 sema.getPrintingPolicy());
}

}  // namespace

TypeSourceInfo* hook_declarator_type(Sema& sema, Declarator& declarator) {
  ASTContext& context = sema.getASTContext();
  // `constant` brings a `const` with it, which a constructor cannot have.
  if (declarator.isFunctionDeclarator() && declarator.isCtorOrDtor() &&
      method_space(declarator) == LangAS::opencl_constant) {
    declarator.getFunctionTypeInfo().MethodQualifiers->ClearTypeQualifiers();
  }
  TypeSourceInfo* info = clang_declarator_type(sema, declarator);
  if (!info || declarator.isInvalidType()) return info;
  const QualType type = info->getType();
  if (declarator.isFunctionDeclarator()) {
    qualify_method(sema, declarator, *info);
  } else if (declarator.isPrototypeContext() && type->isArrayType() && type.hasAddressSpace()) {
    // Clang looks for a parameter's address space before the array decays.
    return context.getTrivialTypeSourceInfo(context.getArrayDecayedType(type),
                                            declarator.getBeginLoc());
  } else if (declarator.getContext() == DeclaratorContext::Block) {
    share_threadgroup_local(sema, declarator, type);
  }
  return info;
}

void hook_uninitialized(Sema& sema, Decl* declaration) {
  auto* variable = dyn_cast_or_null<VarDecl>(declaration);
  if (variable && !variable->isInvalidDecl()) {
    if (find_attribute(*variable, "function_constant")) {
      return FunctionConstants::current().declare(*variable);
    }
    // The definition of a static member that has its value in the class.
    if (variable->getType().getAddressSpace() == LangAS::opencl_constant &&
        variable->getAnyInitializer()) {
      return;
    }
    if (variable->getType().getAddressSpace() == LangAS::opencl_local) {
      if (variable->getType()->isUndeducedType()) {
        report_error(sema.getDiagnostics(), variable->getLocation(),
                     "a threadgroup variable has no initializer to deduce its type from");
        return sema.ActOnInitializerError(variable);
      }
      // No constructor runs on threadgroup memory.
      if (!variable->getType()->isDependentType()) {
        sema.RequireCompleteType(variable->getLocation(), variable->getType(),
                                 diag::err_typecheck_decl_incomplete_type);
      }
      variable->addAttr(SectionAttr::CreateImplicit(sema.getASTContext(), kThreadgroupSection));
      return;
    }
  }
  clang_uninitialized(sema, declaration);
}

void hook_initialized(Sema& sema, Decl* declaration, Expr* initializer, bool direct) {
  const auto* variable = dyn_cast_or_null<VarDecl>(declaration);
  if (variable && find_attribute(*variable, "function_constant") &&
      !FunctionConstants::current().is_declared(*variable)) {
    report_error(sema.getDiagnostics(), variable->getLocation(),
                 "a function constant cannot have an initializer");
  }
  if (!variable || variable->getType().getAddressSpace() != LangAS::opencl_local) {
    return clang_initialized(sema, declaration, initializer, direct);
  }
  report_warning(sema.getDiagnostics(), initializer->getExprLoc(),
                 "threadgroup memory starts uninitialized, so this initializer has no effect");
  hook_uninitialized(sema, declaration);
}

}  // namespace ingot::compiler
