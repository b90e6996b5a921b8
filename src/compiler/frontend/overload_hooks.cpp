// Keeps an overload for `thread` memory from taking an argument that lies elsewhere, which it would
// because the default address space contains the others. Likewise keeps a temporary from going to
// the overload with a reference into another space.
//
// Overload resolution is all in one of Clang's source files, out of a hook's reach. But it drops a
// candidate with an `enable_if` attribute if an argument fails to initialize its parameter, and
// that step is within reach. So these overloads get an `enable_if` whose condition is always true.
#include "compiler/frontend/overload_hooks.hpp"

#include <clang/Basic/SourceManager.h>
#include <clang/Sema/Initialization.h>
#include <clang/Sema/Lookup.h>

#include "compiler/frontend/conversions.hpp"
#include "compiler/frontend/sema_hook.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(
    CheckOverload,
    "_ZN5clang4Sema13CheckOverloadEPNS_5ScopeEPNS_12FunctionDeclERKNS_12LookupResultERPNS_9NamedDec"
    "lEb",
    OverloadKind, check_overload, Scope*, FunctionDecl*, const LookupResult&, NamedDecl*&, bool);
INGOT_SEMA_HOOK(
    PerformCopyInitialization,
    "_ZN5clang4Sema25PerformCopyInitializationERKNS_17InitializedEntityENS_14SourceLocationENS_12Ac"
    "tionResultIPNS_4ExprELb1EEEbb",
    ExprResult, copy_initialization, const InitializedEntity&, SourceLocation, ExprResult, bool,
    bool);

namespace {

constexpr StringRef kFilterMessage = "an argument is in another address space";

llvm::DenseSet<SourceLocation>& thread_qualified() {
  static llvm::DenseSet<SourceLocation> locations;
  return locations;
}

bool points_to_thread(TypeLoc written) {
  written = written.getUnqualifiedLoc().IgnoreParens();
  if (const auto pack = written.getAs<PackExpansionTypeLoc>()) {
    return points_to_thread(pack.getPatternLoc());
  }
  if (const auto alias = written.getAs<TypedefTypeLoc>()) {
    const TypeSourceInfo* aliased = alias.getDecl()->getTypeSourceInfo();
    return aliased && points_to_thread(aliased->getTypeLoc());
  }
  if (!written.getAs<PointerTypeLoc>() && !written.getAs<ReferenceTypeLoc>() &&
      !written.getAs<ArrayTypeLoc>()) {
    return false;
  }
  if (thread_qualified().contains(written.getLocalSourceRange().getBegin())) return true;
  // In `thread int*&`, the word is about the `int`.
  return !written.getNextTypeLoc().getUnqualifiedLoc().getAs<PointerTypeLoc>() &&
         thread_qualified().contains(written.getBeginLoc());
}

bool is_thread_parameter(const ParmVarDecl* parameter) {
  const TypeSourceInfo* written = parameter->getTypeSourceInfo();
  return written && points_to_thread(written->getTypeLoc());
}

/// Clang finds out only after choosing an overload that a converted argument cannot bind to this.
bool is_reference_elsewhere(const ParmVarDecl* parameter) {
  const QualType type = parameter->getType();
  return type->isReferenceType() && type->getPointeeType().isConstQualified() &&
         type->getPointeeType().hasAddressSpace();
}

/// These stand in for the implicit ones, which serve objects anywhere.
bool copies_its_class(const FunctionDecl& function) {
  if (const auto* constructor = dyn_cast<CXXConstructorDecl>(&function)) {
    return constructor->isCopyOrMoveConstructor();
  }
  const auto* method = dyn_cast<CXXMethodDecl>(&function);
  return method && (method->isCopyAssignmentOperator() || method->isMoveAssignmentOperator());
}

bool is_filter(const Attr* attribute) {
  const auto* condition = dyn_cast<EnableIfAttr>(attribute);
  return condition && condition->getMessage() == kFilterMessage;
}

bool has_filter(const FunctionDecl& function) { return llvm::any_of(function.attrs(), is_filter); }

/// The attribute also breaks a tie, such as that between `operator int()` and `operator int() const
/// device` for an object in device memory. `method_hooks.cpp` sees to operators with arguments.
bool is_unary_for_a_space(const FunctionDecl& function) {
  const auto* method = dyn_cast<CXXMethodDecl>(&function);
  return method && method->getMethodQualifiers().hasAddressSpace() &&
         (isa<CXXConversionDecl>(method) ||
          (method->isOverloadedOperator() && method->param_empty()));
}

void add_filter(FunctionDecl& function) {
  ASTContext& context = function.getASTContext();
  const bool needed = llvm::any_of(function.parameters(), is_thread_parameter) ||
                      llvm::any_of(function.parameters(), is_reference_elsewhere) ||
                      is_unary_for_a_space(function);
  if (!needed || has_filter(function) || copies_its_class(function) ||
      context.getSourceManager().isInSystemHeader(function.getLocation())) {
    return;
  }
  Expr* always = CXXBoolLiteralExpr::Create(context, true, context.BoolTy, function.getLocation());
  function.addAttr(
      EnableIfAttr::CreateImplicit(context, always, kFilterMessage, function.getLocation()));
  if (const FunctionTemplateDecl* generic = function.getDescribedFunctionTemplate()) {
    for (FunctionDecl* specialization : generic->specializations()) add_filter(*specialization);
  }
}

/// Where the memory lies that a converted argument refers to. A temporary is in `thread`.
LangAS space_of(const Expr& argument, const ParmVarDecl& parameter) {
  const Expr* source = argument.IgnoreImpCasts();
  const QualType type = source->getType();
  if (parameter.getType()->isPointerType() && type->isPointerType()) {
    return type->getPointeeType().getAddressSpace();
  }
  return source->isGLValue() && (parameter.getType()->isReferenceType() || type->isArrayType())
             ? type.getAddressSpace()
             : LangAS::Default;
}

}  // namespace

void note_thread_qualifier(SourceLocation location) { thread_qualified().insert(location); }

bool follows_thread_qualifier(SourceLocation location) {
  return thread_qualified().contains(location);
}

OverloadKind hook_check_overload(Sema& sema, Scope* scope, FunctionDecl* added,
                                 const LookupResult& previous, NamedDecl*& match, bool is_using) {
  SmallVector<FunctionDecl*> functions = {added};
  for (NamedDecl* found : previous) {
    FunctionDecl* function = found->getUnderlyingDecl()->getAsFunction();
    if (function && !function->isFromASTFile()) functions.push_back(function);
  }
  // `enable_if` is part of a signature, and ours must not make a redeclaration look different.
  bool was_filtered = false;
  for (FunctionDecl* function : functions) {
    if (!has_filter(*function)) continue;
    llvm::erase_if(function->getAttrs(), is_filter);
    was_filtered = true;
  }
  const OverloadKind kind = clang_check_overload(sema, scope, added, previous, match, is_using);
  if (kind == OverloadKind::Overload || was_filtered) {
    for (FunctionDecl* function : functions) add_filter(*function);
  }
  return kind;
}

ExprResult hook_copy_initialization(Sema& sema, const InitializedEntity& entity,
                                    SourceLocation location, ExprResult value, bool in_list,
                                    bool allow_explicit) {
  if (value.isUsable() && entity.getType()->isRecordType()) {
    value = without_coherence(sema, value.get());
  }
  const ExprResult result =
      clang_copy_initialization(sema, entity, location, value, in_list, allow_explicit);
  if (!result.isUsable() || !entity.isParameterKind() || !sema.isSFINAEContext()) return result;
  const auto* parameter = dyn_cast_or_null<ParmVarDecl>(entity.getDecl());
  const auto* function = parameter ? dyn_cast<FunctionDecl>(parameter->getDeclContext()) : nullptr;
  if (function && has_filter(*function) && is_thread_parameter(parameter) &&
      space_of(*result.get(), *parameter) != LangAS::Default) {
    return ExprError();
  }
  return result;
}

}  // namespace ingot::compiler
