// Where MSL allows an address space in a declaration and C++ does not.
#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/function_constants.hpp"
#include "compiler/frontend/sema_hook.hpp"
#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK("_ZN5clang4Sema20GetTypeForDeclaratorERNS_10DeclaratorE", TypeSourceInfo*,
                declarator_type, Declarator&);
INGOT_SEMA_HOOK("_ZN5clang4Sema22ActOnUninitializedDeclEPNS_4DeclE", void, uninitialized, Decl*);

namespace {

/// Overload resolution already honours a method's address space; only OpenCL mode records it.
void qualify_method(ASTContext& context, const Declarator& declarator, TypeSourceInfo& info) {
  const auto* prototype = info.getType()->getAs<FunctionProtoType>();
  const DeclSpec* qualifiers = declarator.getFunctionTypeInfo().MethodQualifiers;
  if (!prototype || !qualifiers) return;
  for (const ParsedAttr& attribute : qualifiers->getAttributes()) {
    const LangAS space = attribute.asOpenCLLangAS();
    if (space == LangAS::Default) continue;
    FunctionProtoType::ExtProtoInfo extra = prototype->getExtProtoInfo();
    extra.TypeQuals.setAddressSpace(space);
    if (isa<FunctionProtoType>(info.getType())) {
      info.overrideType(
          context.getFunctionType(prototype->getReturnType(), prototype->getParamTypes(), extra));
    }
  }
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
  TypeSourceInfo* info = clang_declarator_type(sema, declarator);
  if (!info || declarator.isInvalidType()) return info;
  const QualType type = info->getType();
  if (declarator.isFunctionDeclarator()) {
    qualify_method(context, declarator, *info);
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
    if (variable->getType().getAddressSpace() == LangAS::opencl_local) {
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

}  // namespace ingot::compiler
