// Strict mode's rules for names, variables and a kernel's parameters.
#include <clang/AST/Attr.h>
#include <clang/AST/DeclCXX.h>
#include <clang/AST/ExprCXX.h>
#include <llvm/ADT/StringSet.h>
#include <llvm/Support/Regex.h>

#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/builtin_arguments.hpp"
#include "compiler/frontend/strict_check.hpp"
#include "compiler/frontend/value_types.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

class DeclarationCheck final : public StrictVisitor {
 public:
  using StrictVisitor::StrictVisitor;

  bool VisitNamedDecl(NamedDecl* named) override {
    if (!named->getIdentifier() || isa<UsingDecl, UsingShadowDecl>(named)) return true;
    if (named->getName() == "half")
      return refuse(named->getLocation(), "'half' is a keyword of Apple's compiler");
    if (isa<TypeDecl>(named) && !isa<TemplateTypeParmDecl>(named) &&
        named->getDeclContext()->getRedeclContext()->isTranslationUnit() &&
        reserved_types_.match(named->getName())) {
      return refuse(named->getLocation(),
                    "Apple's compiler reserves the type name '" + named->getName() + "'");
    }
    return true;
  }

  bool VisitVarDecl(VarDecl* variable) override {
    if (isa<ParmVarDecl>(variable) || variable->getType()->isDependentType()) return true;
    const SourceLocation place = variable->getLocation();
    const LangAS space = source.context.getBaseElementType(variable->getType()).getAddressSpace();
    if (variable->getTSCSpec() != TSCS_unspecified)
      return refuse(place, "Apple's compiler has no thread_local");
    if (space == LangAS::opencl_local) return check_threadgroup_variable(*variable);
    if (variable->isFileVarDecl() && space != LangAS::opencl_constant &&
        !variable->hasAttr<AnnotateAttr>() && !variable->getType()->isReferenceType() &&
        !source.is_library_class(variable->getType(), "sampler")) {
      return refuse(
          place,
          "Apple's compiler wants a variable at program scope in the address space 'constant'");
    }
    return true;
  }

  bool VisitCXXMethodDecl(CXXMethodDecl* method) override {
    if (method->isVirtual())
      return refuse(method->getLocation(), "Apple's compiler has no virtual functions");
    const QualType result = method->getReturnType()->getPointeeType();
    if (method->isInstance() && method->hasBody() && !method->isTemplateInstantiation() &&
        !result.isNull() && returns_member(*method->getBody()) &&
        follows_thread(method->getLocation()) &&
        !follows_thread(method->getBody()->getBeginLoc())) {
      source.refusals.push_back({method->getLocation(),
                                 "Metal 4.1 wants 'thread' after the parameters of a member "
                                 "function that returns a member as 'thread'",
                                 /*is_future=*/true});
    }
    return true;
  }

  bool VisitFunctionDecl(FunctionDecl* function) override {
    if (function->getIdentifier() && function->getName() == "main")
      refuse(function->getLocation(), "Apple's compiler allows no function named 'main'");
    if (is_kernel(*function)) check_builtins(*function);
    return true;
  }

 private:
  /// Whether `thread` is among the words and sigils just before this place.
  [[nodiscard]] bool follows_thread(SourceLocation place) const {
    for (const Token& token :
         llvm::reverse(source.written.take_front(source.position_of(place).value_or(0)))) {
      if (token.isOneOf(tok::r_paren, tok::semi, tok::l_brace, tok::r_brace)) break;
      if (StrictSource::is_word(token, "thread")) return true;
    }
    return false;
  }

  /// Whether it names the object, a part of it, or the address of either.
  static bool is_in_object(const Expr& expression) {
    const Expr* inner = expression.IgnoreParenImpCasts();
    if (const auto* member = dyn_cast<MemberExpr>(inner))
      return !member->getType()->isPointerType() && is_in_object(*member->getBase());
    if (const auto* element = dyn_cast<ArraySubscriptExpr>(inner))
      return is_in_object(*element->getLHS());
    if (const auto* unary = dyn_cast<UnaryOperator>(inner))
      return is_in_object(*unary->getSubExpr());
    return isa<CXXThisExpr>(inner);
  }

  static bool returns_member(const Stmt& statement) {
    if (const auto* exit = dyn_cast<ReturnStmt>(&statement))
      return exit->getRetValue() && is_in_object(*exit->getRetValue());
    return llvm::any_of(statement.children(),
                        [](const Stmt* child) { return child && returns_member(*child); });
  }

  bool check_threadgroup_variable(const VarDecl& variable) {
    const auto* function = dyn_cast<FunctionDecl>(variable.getDeclContext());
    if (!function || !is_kernel(*function)) {
      return refuse(
          variable.getLocation(),
          "Apple's compiler lets only a kernel declare threadgroup variables; pass a pointer");
    }
    return !source.is_library_class(variable.getType(), "matrix") ||
           refuse(variable.getLocation(),
                  "Apple's compiler cannot construct a matrix in threadgroup memory; declare its "
                  "columns");
  }

  void check_builtins(const FunctionDecl& kernel) {
    llvm::StringSet<> seen;
    std::optional<unsigned> width;
    for (const ParmVarDecl* parameter : kernel.parameters()) {
      for (const auto* attribute : parameter->specific_attrs<AnnotateAttr>()) {
        StringRef name = attribute->getAnnotation();
        const BuiltinArgument* builtin = find_builtin_argument(name);
        if (!builtin || parameter->getType()->isDependentType()) continue;
        const SourceLocation place = parameter->getLocation();
        if (name == "thread_execution_width") name = "threads_per_simdgroup";
        if (!seen.insert(name).second)
          refuse(place, "another parameter is [[" + name + "]] already");
        const ValueType type = value_type(parameter->getType(), source.context);
        if (type.element->isSignedIntegerType())
          refuse(place, "Apple's compiler wants [[" + name + "]] unsigned");
        if (builtin->max_components == 1 || name.starts_with("grid_") ||
            !type.element->isIntegerType())
          continue;
        if (width.value_or(type.components) != type.components) {
          refuse(place,
                 "Apple's compiler wants all positions and sizes to be scalars, or vectors of one "
                 "width");
        }
        width = type.components;
      }
    }
  }

  const llvm::Regex reserved_types_{
      "^(complex|imaginary|quad|double[234]|(bool|u?char|u?short|u?int|u?long|half|float|double)(8|"
      "16))$"};
};

}  // namespace

void check_declarations(StrictSource& source) {
  DeclarationCheck(source).TraverseAST(source.context);
}

}  // namespace ingot::compiler
