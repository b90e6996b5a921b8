// Where MSL deduces template arguments differently.
//
// A vector's width deduces a template parameter of any integer type, as an array's bound does. Our
// vectors are class templates, for which C++ wants the very type that they declare.
//
// The pattern `S<thread T*>` does not match a pointer into another address space. To Clang it is
// `S<T*>`, whose `T` would take that space along.
#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <llvm/Support/SaveAndRestore.h>

#include "compiler/frontend/overload_hooks.hpp"
#include "compiler/frontend/sema_hook.hpp"

namespace ingot::compiler {
using namespace clang;

INGOT_SEMA_HOOK(
    CheckTemplateArgument,
    "_ZN5clang4Sema21CheckTemplateArgumentEPNS_9NamedDeclERNS_19TemplateArgumentLocES2_NS_14SourceL"
    "ocationES5_jRNS0_25CheckTemplateArgumentInfoENS0_25CheckTemplateArgumentKindE",
    bool, template_argument, NamedDecl*, TemplateArgumentLoc&, NamedDecl*, SourceLocation,
    SourceLocation, unsigned, Sema::CheckTemplateArgumentInfo&, Sema::CheckTemplateArgumentKind);

namespace {

bool is_vector_template(const TemplateDecl* generic) {
  const auto* scope = generic ? dyn_cast<NamespaceDecl>(generic->getDeclContext()) : nullptr;
  return scope && scope->getName() == "__ingot" &&
         (generic->getName() == "vec" || generic->getName() == "packed_vec");
}

/// A traversal stops, and so returns false, at a vector whose width is the parameter.
class WidthFinder final : public DynamicRecursiveASTVisitor {
 public:
  explicit WidthFinder(const NonTypeTemplateParmDecl& parameter) : parameter_(parameter) {}

  bool VisitTemplateSpecializationType(TemplateSpecializationType* type) override {
    if (!is_vector_template(type->getTemplateName().getAsTemplateDecl())) return true;
    const TemplateArgument& width = type->template_arguments().back();
    if (width.getKind() != TemplateArgument::Expression) return true;
    const auto* name = dyn_cast<DeclRefExpr>(width.getAsExpr()->IgnoreParenImpCasts());
    const auto* named = name ? dyn_cast<NonTypeTemplateParmDecl>(name->getDecl()) : nullptr;
    // A canonical type may name the like parameter of another template.
    return !named || named->getDepth() != parameter_.getDepth() ||
           named->getIndex() != parameter_.getIndex();
  }

 private:
  const NonTypeTemplateParmDecl& parameter_;
};

bool is_vector_width(const NonTypeTemplateParmDecl& parameter, const NamedDecl& generic) {
  WidthFinder finder(parameter);
  if (const FunctionDecl* function = generic.getAsFunction()) {
    return !finder.TraverseType(function->getType().getCanonicalType());
  }
  if (const auto* partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(&generic)) {
    return !finder.TraverseTemplateArguments(partial->getTemplateArgs().asArray());
  }
  const auto* partial = dyn_cast<VarTemplatePartialSpecializationDecl>(&generic);
  return partial && !finder.TraverseTemplateArguments(partial->getTemplateArgs().asArray());
}

/// A traversal stops, and so returns false, where a template argument qualifies the parameter with
/// `thread`.
class ThreadPatternFinder final : public DynamicRecursiveASTVisitor {
 public:
  explicit ThreadPatternFinder(const TemplateTypeParmDecl& parameter) : parameter_(parameter) {}

  bool TraverseTemplateArgumentLoc(const TemplateArgumentLoc& argument) override {
    const llvm::SaveAndRestore inside(in_argument_, true);
    return DynamicRecursiveASTVisitor::TraverseTemplateArgumentLoc(argument);
  }

  bool VisitTypeLoc(TypeLoc written) override {
    if (!in_argument_ || !follows_thread_qualifier(written.getLocalSourceRange().getBegin())) {
      return true;
    }
    // In `T thread*`, the word stands before the `*`.
    const QualType pointee = written.getType()->getPointeeType();
    const auto* named = dyn_cast<TemplateTypeParmType>(
        (pointee.isNull() ? written.getType() : pointee).getCanonicalType());
    return !named || named->getDepth() != parameter_.getDepth() ||
           named->getIndex() != parameter_.getIndex();
  }

 private:
  const TemplateTypeParmDecl& parameter_;
  bool in_argument_ = false;
};

bool is_thread_pattern(const TemplateTypeParmDecl& parameter, const NamedDecl& generic) {
  ThreadPatternFinder finder(parameter);
  const ASTTemplateArgumentListInfo* written = nullptr;
  if (const auto* partial = dyn_cast<ClassTemplatePartialSpecializationDecl>(&generic)) {
    written = partial->getTemplateArgsAsWritten();
  } else if (const auto* variable = dyn_cast<VarTemplatePartialSpecializationDecl>(&generic)) {
    written = variable->getTemplateArgsAsWritten();
  } else if (const FunctionDecl* function = generic.getAsFunction()) {
    return llvm::any_of(function->parameters(), [&](const ParmVarDecl* each) {
      const TypeSourceInfo* type = each->getTypeSourceInfo();
      return type && !finder.TraverseTypeLoc(type->getTypeLoc());
    });
  }
  return written && llvm::any_of(written->arguments(), [&](const TemplateArgumentLoc& argument) {
           return !finder.TraverseTemplateArgumentLoc(argument);
         });
}

}  // namespace

bool hook_template_argument(Sema& sema, NamedDecl* parameter, TemplateArgumentLoc& argument,
                            NamedDecl* generic, SourceLocation begin, SourceLocation end,
                            unsigned pack_index, Sema::CheckTemplateArgumentInfo& checked,
                            Sema::CheckTemplateArgumentKind kind) {
  const auto* type = dyn_cast<TemplateTypeParmDecl>(parameter);
  const TemplateArgument& deduced = argument.getArgument();
  // Clang calls a partial specialization's arguments specified, although it has deduced them.
  if (type && generic && (kind == Sema::CTAK_Deduced || !isa<FunctionTemplateDecl>(generic)) &&
      deduced.getKind() == TemplateArgument::Type && deduced.getAsType().hasAddressSpace() &&
      !deduced.isDependent() && !generic->isFromASTFile() && is_thread_pattern(*type, *generic)) {
    return true;
  }
  const auto* value = dyn_cast<NonTypeTemplateParmDecl>(parameter);
  if (kind == Sema::CTAK_Deduced && value && generic && value->getType()->isIntegerType() &&
      !value->getType()->isSpecificBuiltinType(BuiltinType::Int) &&
      is_vector_width(*value, *generic)) {
    kind = Sema::CTAK_DeducedFromArrayBound;
  }
  return clang_template_argument(sema, parameter, argument, generic, begin, end, pack_index,
                                 checked, kind);
}

}  // namespace ingot::compiler
