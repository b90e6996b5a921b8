// Tells `UnavailableCode` what each declaration uses, and keeps some of the standard library's
// names out of the way of the user's own.
#include <clang/Sema/Lookup.h>
#include <clang/Sema/TemplateDeduction.h>

#include "compiler/frontend/sema_hook.hpp"
#include "compiler/frontend/unavailable_code.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(LookupName, "_ZN5clang4Sema10LookupNameERNS_12LookupResultEPNS_5ScopeEbb", bool,
                lookup, LookupResult&, Scope*, bool, bool);
INGOT_SEMA_HOOK(LookupParsedName,
                "_ZN5clang4Sema16LookupParsedNameERNS_12LookupResultEPNS_5ScopeEPNS_"
                "12CXXScopeSpecENS_8QualTypeEbb",
                bool, parsed_lookup, LookupResult&, Scope*, CXXScopeSpec*, QualType, bool, bool);
INGOT_SEMA_HOOK(LookupQualifiedName,
                "_ZN5clang4Sema19LookupQualifiedNameERNS_12LookupResultEPNS_11DeclContextEb", bool,
                qualified_lookup, LookupResult&, DeclContext*, bool);
INGOT_SEMA_HOOK(DiagnoseAvailabilityOfDecl,
                "_ZN5clang4Sema26DiagnoseAvailabilityOfDeclEPNS_9NamedDeclEN4llvm8ArrayRefINS_"
                "14SourceLocationEEEPKNS_17ObjCInterfaceDeclEbbPS7_",
                void, use, NamedDecl*, ArrayRef<SourceLocation>, const ObjCInterfaceDecl*, bool,
                bool, ObjCInterfaceDecl*);
INGOT_SEMA_HOOK(DeduceReturnType,
                "_ZN5clang4Sema16DeduceReturnTypeEPNS_12FunctionDeclENS_14SourceLocationEb", bool,
                result_type, FunctionDecl*, SourceLocation, bool);
INGOT_SEMA_HOOK(ActOnAliasDeclaration,
                "_ZN5clang4Sema21ActOnAliasDeclarationEPNS_5ScopeENS_"
                "15AccessSpecifierEN4llvm15MutableArrayRefIPNS_21TemplateParameterListEEENS_"
                "14SourceLocationERNS_13UnqualifiedIdERKNS_20ParsedAttributesViewENS_"
                "12ActionResultINS_9OpaquePtrINS_8QualTypeEEELb0EEEPNS_4DeclE",
                Decl*, alias, Scope*, AccessSpecifier, MultiTemplateParamsArg, SourceLocation,
                UnqualifiedId&, const ParsedAttributesView&, TypeResult, Decl*);
using ConversionCheck = llvm::function_ref<bool(ArrayRef<QualType>, bool)>;
INGOT_SEMA_HOOK(DeduceTemplateArguments,
                "_ZN5clang4Sema23DeduceTemplateArgumentsEPNS_20FunctionTemplateDeclEPNS_"
                "24TemplateArgumentListInfoEN4llvm8ArrayRefIPNS_4ExprEEERPNS_12FunctionDeclERNS_"
                "4sema21TemplateDeductionInfoEbbbNS_8QualTypeENS7_14ClassificationEbNS5_12function_"
                "refIFbNS6_ISG_EEbEEE",
                TemplateDeductionResult, call_deduction, FunctionTemplateDecl*,
                TemplateArgumentListInfo*, ArrayRef<Expr*>, FunctionDecl*&,
                sema::TemplateDeductionInfo&, bool, bool, bool, QualType, Expr::Classification,
                bool, ConversionCheck);

namespace {

void note_use(const NamedDecl& used, SourceLocation location) {
  if (UnavailableCode* code = UnavailableCode::current()) code->note_use(used, location);
}

bool is_placeholder(const NamedDecl* found) {
  return found->isFromASTFile() && !feature_declaring(*found).empty();
}

/// Such a name is not part of every version of Metal, is one that shared headers also define, or is
/// as common as `level` and `filter`.
bool yields_to_user(const NamedDecl* found) {
  const auto* scope = dyn_cast<NamespaceDecl>(found->getDeclContext());
  return is_placeholder(found) ||
         (scope &&
          llvm::is_contained({"__host_names", "__textures", "__tensors"}, scope->getName()));
}

/// Returns `succeeded`, which hiding names cannot change.
bool review_lookup(LookupResult& result, bool succeeded) {
  if (result.isForRedeclaration()) return succeeded;
  if (!result.isSingleResult() && llvm::any_of(result, yields_to_user) &&
      !llvm::all_of(result, yields_to_user)) {
    LookupResult::Filter filter = result.makeFilter();
    while (filter.hasNext()) {
      if (yields_to_user(filter.next())) filter.erase();
    }
    filter.done();
  }
  // Clang does not report the use of an invalid declaration, nor of a template whose arguments are
  // dependent or wrong.
  for (const NamedDecl* found : result) {
    const FunctionDecl* function = found->getAsFunction();
    if (found->isInvalidDecl() || (function && function->isInvalidDecl()) ||
        is_placeholder(found)) {
      note_use(*found, result.getNameLoc());
    }
  }
  return succeeded;
}

}  // namespace

bool hook_lookup(Sema& sema, LookupResult& result, Scope* scope, bool allow_builtin,
                 bool force_no_cpp) {
  return review_lookup(result, clang_lookup(sema, result, scope, allow_builtin, force_no_cpp));
}

bool hook_parsed_lookup(Sema& sema, LookupResult& result, Scope* scope, CXXScopeSpec* qualifier,
                        QualType object, bool allow_builtin, bool entering) {
  return review_lookup(
      result, clang_parsed_lookup(sema, result, scope, qualifier, object, allow_builtin, entering));
}

bool hook_qualified_lookup(Sema& sema, LookupResult& result, DeclContext* scope, bool unqualified) {
  return review_lookup(result, clang_qualified_lookup(sema, result, scope, unqualified));
}

void hook_use(Sema& sema, NamedDecl* used, ArrayRef<SourceLocation> locations,
              const ObjCInterfaceDecl* unknown_class, bool is_property, bool avoid_partial_checks,
              ObjCInterfaceDecl* receiver) {
  note_use(*used, locations.front());
  clang_use(sema, used, locations, unknown_class, is_property, avoid_partial_checks, receiver);
}

/// Clang forgets an alias whose type has an error, so its users would seem to have errors of their
/// own. This declares it as an invalid one, as Clang does with a `typedef`.
Decl* hook_alias(Sema& sema, Scope* scope, AccessSpecifier access,
                 MultiTemplateParamsArg parameters, SourceLocation location, UnqualifiedId& name,
                 const ParsedAttributesView& attributes, TypeResult type, Decl* defined) {
  const bool failed = type.isInvalid();
  if (failed) {
    const ASTContext& context = sema.getASTContext();
    type = sema.CreateParsedType(context.IntTy,
                                 context.getTrivialTypeSourceInfo(context.IntTy, name.getEndLoc()));
  }
  Decl* alias =
      clang_alias(sema, scope, access, parameters, location, name, attributes, type, defined);
  if (failed && alias) {
    alias->setInvalidDecl();
    if (auto* generic = dyn_cast<TypeAliasTemplateDecl>(alias))
      generic->getTemplatedDecl()->setInvalidDecl();
  }
  return alias;
}

/// If this fails, Clang gives the call up before it reports the use.
bool hook_result_type(Sema& sema, FunctionDecl* function, SourceLocation location, bool diagnose) {
  note_use(*function, location);
  return clang_result_type(sema, function, location, diagnose);
}

/// A specialization whose body had an error drops out of every later overload resolution.
TemplateDeductionResult hook_call_deduction(
    Sema& sema, FunctionTemplateDecl* generic, TemplateArgumentListInfo* given,
    ArrayRef<Expr*> arguments, FunctionDecl*& specialization, sema::TemplateDeductionInfo& info,
    bool partial_overloading, bool for_aggregate, bool partial_ordering, QualType object,
    Expr::Classification object_class, bool for_address, ConversionCheck check) {
  specialization = nullptr;
  const TemplateDeductionResult result = clang_call_deduction(
      sema, generic, given, arguments, specialization, info, partial_overloading, for_aggregate,
      partial_ordering, object, object_class, for_address, check);
  if (specialization && specialization->isInvalidDecl())
    note_use(*specialization, info.getLocation());
  return result;
}

}  // namespace ingot::compiler
