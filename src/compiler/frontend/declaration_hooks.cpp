// Where MSL allows an address space in a declaration and C++ does not.
#include <clang/Lex/Preprocessor.h>

#include "compiler/frontend/sema_hook.hpp"
#include "compiler/frontend/unavailable.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(GetTypeForDeclarator, "_ZN5clang4Sema20GetTypeForDeclaratorERNS_10DeclaratorE",
                TypeSourceInfo*, declarator_type, Declarator&);

namespace {

LangAS method_space(const Sema& sema, const Declarator& declarator) {
  if (const DeclSpec* qualifiers = declarator.getFunctionTypeInfo().MethodQualifiers) {
    for (const ParsedAttr& attribute : qualifiers->getAttributes()) {
      const LangAS space = attribute.asOpenCLLangAS();
      if (space == LangAS::Default) continue;
      // The token adapter has one keyword left for all the spaces that compute kernels lack.
      SmallString<32> buffer;
      const UnavailableSpace* other = find_unavailable_space(sema.getPreprocessor().getSpelling(
          sema.getSourceManager().getSpellingLoc(attribute.getLoc()), buffer));
      return other ? getLangASFromTargetAS(other->number) : space;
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
/// Assignments do without, since they have to stay comparable with the implicit ones.
void qualify_method(Sema& sema, Declarator& declarator, TypeSourceInfo& info) {
  ASTContext& context = sema.getASTContext();
  const Qualifiers restricted = Qualifiers::fromCVRMask(Qualifiers::Restrict);
  Qualifiers added;
  if (const LangAS space = method_space(sema, declarator); space != LangAS::Default) {
    added.setAddressSpace(space);
  }
  const UnqualifiedId& name = declarator.getName();
  if (name.getKind() == UnqualifiedIdKind::IK_OperatorFunctionId &&
      name.OperatorFunctionId.Operator == OO_Equal) {
    if (added.hasAddressSpace()) added.addRestrict();
  } else if (!declarator.isCtorOrDtor()) {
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
      method_space(sema, declarator) == LangAS::opencl_constant) {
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

}  // namespace ingot::compiler
