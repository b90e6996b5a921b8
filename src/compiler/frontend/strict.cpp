// The rules for types, statements and conversions.
#include "compiler/frontend/strict.hpp"

#include <clang/AST/Expr.h>
#include <clang/AST/ExprCXX.h>
#include <clang/AST/StmtCXX.h>
#include <clang/AST/TypeLoc.h>

#include "compiler/frontend/language.hpp"
#include "compiler/frontend/strict_check.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

class LanguageCheck final : public StrictVisitor {
 public:
  using StrictVisitor::StrictVisitor;

  bool VisitDeclRefExpr(DeclRefExpr* reference) override {
    const NamedDecl& named = *reference->getDecl();
    if (!source.is_library(named.getLocation()) || !named.getIdentifier() ||
        !source.is_written(reference->getLocation(), named.getName())) {
      return true;
    }
    if (named.getName() == "printf" || named.getName().starts_with("__ingot")) {
      refuse(reference->getLocation(), "'" + named.getName() + "' is an extension of Ingot's");
    }
    return true;
  }

  bool VisitImplicitCastExpr(ImplicitCastExpr* cast) override {
    if (cast->getCastKind() != CK_FloatingCast || cast->isPartOfExplicitCast()) return true;
    if (cast->getType()->isBFloat16Type())
      return refuse(cast->getExprLoc(), "Apple's compiler converts to bfloat only in a cast");
    if (cast->getType()->isFloat16Type() && cast->getSubExpr()->getType()->isBFloat16Type()) {
      return refuse(cast->getExprLoc(), "Apple's compiler converts bfloat to half only in a cast");
    }
    return true;
  }

  bool VisitBinaryOperator(BinaryOperator* operation) override {
    const auto has = [&](bool (Type::*is_wanted)() const) {
      return std::invoke(is_wanted, *operation->getLHS()->IgnoreImpCasts()->getType()) ||
             std::invoke(is_wanted, *operation->getRHS()->IgnoreImpCasts()->getType());
    };
    if (operation->isCommaOp() || operation->isLogicalOp() || !has(&Type::isFloat16Type) ||
        !has(&Type::isBFloat16Type))
      return true;
    return refuse(operation->getOperatorLoc(), "Apple's compiler does not mix half and bfloat");
  }

  bool VisitStmt(Stmt* statement) override {
    const auto lacks = [&](StringRef feature) {
      return refuse(statement->getBeginLoc(), "Apple's compiler has no " + feature);
    };
    if (isa<GotoStmt, IndirectGotoStmt, LabelStmt>(statement)) return lacks("goto or labels");
    if (isa<CXXNewExpr, CXXDeleteExpr>(statement)) return lacks("new or delete");
    if (isa<CXXDynamicCastExpr>(statement)) return lacks("dynamic_cast");
    if (isa<CXXNoexceptExpr>(statement)) return lacks("noexcept operator");
    return true;
  }

  bool VisitBuiltinTypeLoc(BuiltinTypeLoc type) override {
    using enum BuiltinType::Kind;
    if (!llvm::is_contained({LongLong, ULongLong, Double, LongDouble, Int128, UInt128},
                            type.getTypePtr()->getKind()))
      return true;
    return refuse(type.getBeginLoc(),
                  "Apple's compiler has no '" + type.getType().getAsString() + "'");
  }

  bool VisitTemplateSpecializationTypeLoc(TemplateSpecializationTypeLoc type) override {
    const TemplateDecl* named = type.getTypePtr()->getTemplateName().getAsTemplateDecl();
    if (type.getQualifierLoc() || !named || !source.is_library(named->getLocation()) ||
        !source.is_written(type.getTemplateNameLoc(), "vec") || sees_metal_namespace_)
      return true;
    return refuse(type.getTemplateNameLoc(), "Apple's 'vec' is in the namespace metal");
  }

  bool VisitDeducedTemplateSpecializationTypeLoc(
      DeducedTemplateSpecializationTypeLoc type) override {
    return needs_cpp17(type.getBeginLoc(), "class template argument deduction");
  }
  bool VisitNonTypeTemplateParmDecl(NonTypeTemplateParmDecl* parameter) override {
    return !parameter->getType()->getContainedAutoType() ||
           needs_cpp17(parameter->getBeginLoc(), "a template parameter of type 'auto'");
  }

  bool VisitPointerTypeLoc(PointerTypeLoc pointer) override {
    return check_address_space(pointer.getPointeeLoc().getType(), pointer.getSigilLoc());
  }
  bool VisitReferenceTypeLoc(ReferenceTypeLoc reference) override {
    // Apple's compiler lets `device float*&` pass, and MLX relies on that.
    const QualType referred = reference.getPointeeLoc().getType();
    return referred->isPointerType() || check_address_space(referred, reference.getSigilLoc());
  }

  void check_tokens() {
    const Token* previous = nullptr;
    for (const Token& token : source.written) {
      if (StrictSource::is_word(token, "__ingot"))
        refuse(token.getLocation(), "'__ingot' is an extension of Ingot's");
      sees_metal_namespace_ |= StrictSource::is_word(token, "metal") && previous &&
                               previous->isOneOf(tok::kw_namespace, tok::kw_using);
      previous = &token;
    }
  }

 private:
  /// Metal 3.2 is C++14, plus whatever of C++17 Clang allows there with a warning.
  bool needs_cpp17(SourceLocation location, StringRef feature) {
    return parsed_language != protocol::Language::metal_3_2 ||
           refuse(location, feature + " is incompatible with Metal 3.2, which is C++14");
  }

  /// Whether `thread` stands in the type that ends just before this token.
  [[nodiscard]] bool follows_thread(std::size_t position) const {
    int depth = 0;
    // A reference to an array has its own parentheses.
    if (position > 0 && source.written[position - 1].is(tok::l_paren)) --position;
    for (const Token& token : llvm::reverse(source.written.take_front(position))) {
      if (depth == 0 && StrictSource::is_word(token, "thread")) return true;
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
    const std::optional<std::size_t> position = source.position_of(sigil);
    // An alias or `auto` may bring an address space along.
    if (!position || pointee.getCanonicalType().hasAddressSpace() ||
        source.context.getBaseElementType(pointee).hasAddressSpace() || pointee->isFunctionType() ||
        pointee->getContainedAutoType() ||
        isa<TypedefType, SubstTemplateTypeParmType, TemplateTypeParmType>(pointee)) {
      return true;
    }
    return follows_thread(*position) ||
           refuse(sigil, "Apple's compiler needs an address space here, such as 'thread'");
  }

  bool sees_metal_namespace_ = source.is_body_only();
};

}  // namespace

StrictSource::StrictSource(ASTContext& ast, ArrayRef<Token> tokens)
    : context(ast), written(tokens) {
  for (const auto& [index, token] : llvm::enumerate(written))
    positions_[token.getLocation()] = index;
}

std::optional<std::size_t> StrictSource::position_of(SourceLocation location) const {
  const auto found = positions_.find(location);
  return found == positions_.end() ? std::nullopt : std::optional(found->second);
}

bool StrictSource::is_written(SourceLocation location, StringRef word) const {
  const std::optional<std::size_t> position = position_of(location);
  return position && is_word(written[*position], word);
}

bool StrictSource::is_library(SourceLocation location) const {
  const SourceManager& sources = context.getSourceManager();
  return location.isValid() && sources.isInSystemHeader(sources.getSpellingLoc(location));
}

bool StrictSource::is_library(const Decl& declaration) const {
  return is_library(context.getSourceManager().getExpansionLoc(declaration.getLocation()));
}

bool StrictSource::is_library_class(QualType type, StringRef name) const {
  const CXXRecordDecl* record = context.getBaseElementType(type)->getAsCXXRecordDecl();
  return record && record->getName() == name && is_library(record->getLocation());
}

bool StrictSource::is_body_only() const {
  return context.Idents.get("__INGOT_BODY_KERNEL_H").hadMacroDefinition();
}

void StrictSource::refuse(SourceLocation location, const Twine& reason) {
  if (location.isValid() && !is_library(location) && reported_.insert(location).second)
    refusals.push_back({location, reason.str()});
}

std::vector<Refusal> find_refusals(ASTContext& context, ArrayRef<Token> written) {
  StrictSource source(context, written);
  LanguageCheck language(source);
  language.check_tokens();
  language.TraverseAST(context);
  check_declarations(source);
  check_calls(source);
  std::ranges::sort(source.refusals, [&](const Refusal& one, const Refusal& other) {
    return context.getSourceManager().isBeforeInTranslationUnit(one.location, other.location);
  });
  return std::move(source.refusals);
}

}  // namespace ingot::compiler
