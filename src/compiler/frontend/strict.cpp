#include "compiler/frontend/strict.hpp"

#include <clang/AST/DynamicRecursiveASTVisitor.h>
#include <clang/AST/Expr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/TypeLoc.h>
#include <clang/Basic/DiagnosticSema.h>
#include <clang/Basic/SourceManager.h>

#include "compiler/frontend/diagnostics.hpp"
#include "compiler/frontend/value_types.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

class ExtensionCheck final : public DynamicRecursiveASTVisitor {
 public:
  ExtensionCheck(ASTContext& context, ArrayRef<Token> written)
      : context_(context), written_(written) {
    ShouldVisitTemplateInstantiations = true;
    for (const auto& [index, token] : llvm::enumerate(written))
      positions_[token.getLocation()] = index;
  }

  bool TraverseDecl(Decl* declaration) override {
    // The standard library stands in for Apple's, and may use anything.
    return (declaration && is_library(declaration->getLocation())) ||
           DynamicRecursiveASTVisitor::TraverseDecl(declaration);
  }

  bool VisitDeclRefExpr(DeclRefExpr* reference) override {
    const NamedDecl& named = *reference->getDecl();
    if (!is_library(named.getLocation()) || !named.getIdentifier() ||
        !is_written(reference->getLocation(), named.getName())) {
      return true;
    }
    if (named.getName() == "printf" || named.getName().starts_with("__ingot")) {
      refuse(reference->getLocation(), "'" + named.getName() + "' is an extension of Ingot's");
    }
    return true;
  }

  bool VisitImplicitCastExpr(ImplicitCastExpr* cast) override {
    if (cast->getCastKind() == CK_FloatingCast && cast->getType()->isBFloat16Type() &&
        !cast->isPartOfExplicitCast()) {
      refuse(cast->getExprLoc(), "Apple's compiler converts to bfloat only in a cast");
    }
    return true;
  }

  bool VisitCallExpr(CallExpr* call) override {
    const FunctionDecl* callee = call->getDirectCallee();
    if (!callee || !is_library(callee->getBeginLoc())) return true;
    const StringRef name = callee->getIdentifier() ? callee->getName() : "";
    for (const Expr* argument : call->arguments()) {
      const QualType element = value_type(argument->getType(), context_).element;
      if (name == "as_type" && (is_struct(argument->getType()) || is_struct(call->getType()))) {
        refuse(call->getExprLoc(), "Apple's as_type takes only scalars and vectors");
      } else if ((name.starts_with("simd_") || name.starts_with("quad_")) &&
                 argument == call->getArg(0) && element->isIntegerType() &&
                 context_.getTypeSize(element) == 64) {
        refuse(call->getExprLoc(), "Apple's SIMD-group functions take no 64-bit integers");
      } else if (callee->getOverloadedOperator() != OO_Subscript) {
        check_is_not_whole_tile(*argument);
      }
    }
    return true;
  }

  bool VisitCXXConstructExpr(CXXConstructExpr* construction) override {
    for (const Expr* argument : construction->arguments()) check_is_not_whole_tile(*argument);
    return true;
  }

  bool VisitUnaryExprOrTypeTraitExpr(UnaryExprOrTypeTraitExpr* trait) override {
    if (trait->getKind() == UETT_SizeOf && holds_tile(trait->getTypeOfArgument())) {
      refuse(trait->getExprLoc(),
             "Apple's simdgroup_matrix has another size, with all 64 elements");
    }
    return true;
  }

  bool VisitPointerTypeLoc(PointerTypeLoc pointer) override {
    return check_address_space(pointer.getPointeeLoc().getType(), pointer.getSigilLoc());
  }
  bool VisitReferenceTypeLoc(ReferenceTypeLoc reference) override {
    return check_address_space(reference.getPointeeLoc().getType(), reference.getSigilLoc());
  }

  void check_namespaces() {
    for (const Token& token : written_) {
      if (is_word(token, "__ingot") && !is_library(token.getLocation())) {
        refuse(token.getLocation(), "'__ingot' is an extension of Ingot's");
      }
    }
  }

 private:
  static bool is_word(const Token& token, StringRef word) {
    return token.is(tok::identifier) && token.getIdentifierInfo()->getName() == word;
  }

  /// The library's vectors, and the types that it packs or swizzles them in, are none.
  [[nodiscard]] bool is_struct(QualType type) const {
    const CXXRecordDecl* record = type->getAsCXXRecordDecl();
    return record &&
           (!is_library(record->getLocation()) || record->getName() == "array" || holds_tile(type));
  }

  [[nodiscard]] bool holds_tile(QualType type) const {
    const CXXRecordDecl* record = context_.getBaseElementType(type)->getAsCXXRecordDecl();
    if (!record || !record->hasDefinition()) return false;
    return (record->getName() == "simdgroup_matrix" && is_library(record->getLocation())) ||
           llvm::any_of(record->getDefinition()->fields(),
                        [&](const FieldDecl* field) { return holds_tile(field->getType()); });
  }

  void check_is_not_whole_tile(const Expr& operand) {
    const auto* call = dyn_cast<CXXMemberCallExpr>(operand.IgnoreParenImpCasts());
    const CXXMethodDecl* method = call ? call->getMethodDecl() : nullptr;
    if (method && method->getIdentifier() && method->getName() == "thread_elements" &&
        is_library(method->getLocation())) {
      refuse(call->getExprLoc(), "Apple's thread_elements() is no vector of 2; subscript it");
    }
  }

  [[nodiscard]] bool is_library(SourceLocation location) const {
    const SourceManager& sources = context_.getSourceManager();
    return location.isValid() && sources.isInSystemHeader(sources.getSpellingLoc(location));
  }

  [[nodiscard]] bool is_written(SourceLocation location, StringRef word) const {
    const auto found = positions_.find(location);
    return found != positions_.end() && is_word(written_[found->second], word);
  }

  /// Whether `thread` stands in the type that ends just before this token.
  [[nodiscard]] bool follows_thread(std::size_t position) const {
    int depth = 0;
    // A reference to an array has its own parentheses.
    if (position > 0 && written_[position - 1].is(tok::l_paren)) --position;
    for (const Token& token : llvm::reverse(written_.take_front(position))) {
      if (depth == 0 && is_word(token, "thread")) return true;
      depth += token.isOneOf(tok::greater, tok::r_paren) + 2 * token.is(tok::greatergreater) -
               token.isOneOf(tok::less, tok::l_paren);
      if (depth < 0 || token.isOneOf(tok::semi, tok::l_brace, tok::r_brace) ||
          (depth == 0 && token.is(tok::comma))) {
        break;
      }
    }
    return false;
  }

  bool check_address_space(QualType pointee, SourceLocation sigil) {
    const auto found = positions_.find(sigil);
    // An alias or `auto` may bring an address space along.
    if (found == positions_.end() || pointee.getCanonicalType().hasAddressSpace() ||
        context_.getBaseElementType(pointee).hasAddressSpace() || pointee->isFunctionType() ||
        pointee->getContainedAutoType() ||
        isa<TypedefType, SubstTemplateTypeParmType, TemplateTypeParmType>(pointee)) {
      return true;
    }
    if (!follows_thread(found->second)) {
      refuse(sigil, "Apple's compiler needs an address space here, such as 'thread'");
    }
    return true;
  }

  /// A template's instantiations share its places.
  void refuse(SourceLocation location, const Twine& message) {
    if (!is_library(location) && reported_.insert(location).second) {
      report_error(context_.getDiagnostics(), location, message.str());
    }
  }

  ASTContext& context_;
  ArrayRef<Token> written_;
  llvm::DenseMap<SourceLocation, std::size_t> positions_;
  llvm::DenseSet<SourceLocation> reported_;
};

}  // namespace

void refuse_newer_cpp(DiagnosticsEngine& diagnostics) {
  for (const unsigned feature : {diag::warn_cxx14_compat_class_template_argument_deduction,
                                 diag::warn_cxx14_compat_template_nontype_parm_auto_type}) {
    diagnostics.setSeverity(feature, diag::Severity::Error, {});
  }
}

void refuse_extensions(ASTContext& context, ArrayRef<Token> written) {
  ExtensionCheck check(context, written);
  check.check_namespaces();
  check.TraverseAST(context);
}

}  // namespace ingot::compiler
