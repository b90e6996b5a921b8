// Strict mode's rules for the standard library, which takes more here than Apple's does.
#include <clang/AST/Expr.h>
#include <clang/AST/ExprCXX.h>

#include "compiler/frontend/strict_check.hpp"
#include "compiler/frontend/value_types.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

/// Apple's library has an overload of each for every number type, or for half and float alone.
constexpr std::array kForAllNumbers =
    std::to_array<StringRef>({"min", "max", "clamp", "min3", "max3", "median3"});
constexpr std::array kForRealNumbers = std::to_array<StringRef>(
    {"atan2", "copysign", "fdim",       "fma",   "fmax",  "fmin", "fmod", "mix",
     "pow",   "powr",     "smoothstep", "step",  "ceil",  "cos",  "exp",  "exp2",
     "floor", "log",      "log2",       "round", "rsqrt", "sin",  "sqrt", "tanh"});

class CallCheck final : public StrictVisitor {
 public:
  using StrictVisitor::StrictVisitor;

  bool VisitCallExpr(CallExpr* call) override {
    const FunctionDecl* callee = call->getDirectCallee();
    if (!callee || call->isInstantiationDependent()) return true;
    const unsigned objects = isa<CXXOperatorCallExpr>(call) && isa<CXXMethodDecl>(callee) ? 1 : 0;
    for (const auto [parameter, argument] :
         llvm::zip(callee->parameters(), llvm::drop_begin(call->arguments(), objects))) {
      check_reference(parameter->getType(), *argument);
    }
    if (!source.is_library(*callee)) return true;
    if (callee->getOverloadedOperator() != OO_Subscript) {
      for (const Expr* argument : call->arguments()) check_is_not_whole_tile(*argument);
    }
    if (!callee->getIdentifier() || call->getNumArgs() == 0) return true;
    const StringRef name = callee->getName();
    if (name == "as_type") return check_reinterpretation(*call);
    if (name.starts_with("simd_") || name.starts_with("quad_")) return check_lane_data(*call, name);
    if (name.starts_with("atomic_") && name.ends_with("_explicit"))
      return check_atomic(*call, name);
    const auto* space = dyn_cast<NamespaceDecl>(callee->getDeclContext());
    return !space || space->getName() != "metal" || check_overload(*call, name);
  }

  bool VisitCXXConstructExpr(CXXConstructExpr* construction) override {
    for (const Expr* argument : construction->arguments()) check_is_not_whole_tile(*argument);
    return true;
  }

  bool VisitUnaryExprOrTypeTraitExpr(UnaryExprOrTypeTraitExpr* trait) override {
    return trait->getKind() != UETT_SizeOf || !holds_tile(trait->getTypeOfArgument()) ||
           refuse(trait->getExprLoc(),
                  "Apple's simdgroup_matrix has another size, with all 64 elements");
  }

  bool VisitUnaryOperator(UnaryOperator* operation) override {
    return operation->getOpcode() != UO_AddrOf || !is_component(*operation->getSubExpr()) ||
           refuse(operation->getOperatorLoc(),
                  "Apple's compiler gives no address for a component of a vector");
  }

  bool VisitVarDecl(VarDecl* variable) override {
    if (variable->hasInit() && !isa<ParmVarDecl>(variable))
      check_reference(variable->getType(), *variable->getInit());
    return true;
  }

 private:
  [[nodiscard]] bool is_component(const Expr& expression) const {
    const Expr* inner = expression.IgnoreParenImpCasts();
    const Expr* vector = nullptr;
    if (const auto* member = dyn_cast<MemberExpr>(inner)) vector = member->getBase();
    if (const auto* call = dyn_cast<CXXOperatorCallExpr>(inner);
        call && call->getOperator() == OO_Subscript)
      vector = call->getArg(0);
    if (!vector) return false;
    const QualType type = vector->IgnoreParenImpCasts()->getType();
    return source.is_library_class(type->isPointerType() ? type->getPointeeType() : type, "vec");
  }

  void check_reference(QualType type, const Expr& bound) {
    if (type->isLValueReferenceType() && !type->getPointeeType().isConstQualified() &&
        is_component(bound)) {
      refuse(bound.getExprLoc(),
             "Apple's compiler binds no writable reference to a component of a vector");
    }
  }

  bool check_reinterpretation(const CallExpr& call) {
    // The library's vectors, and the types that it packs or swizzles them in, are no structs.
    const auto is_refused = [&](QualType type) {
      const CXXRecordDecl* record = type->getAsCXXRecordDecl();
      return type->isPointerType() ||
             (record && (!source.is_library(record->getLocation()) ||
                         record->getName() == "array" || holds_tile(type)));
    };
    return (!is_refused(call.getArg(0)->getType()) && !is_refused(call.getType())) ||
           refuse(call.getExprLoc(), "Apple's as_type takes only scalars and vectors");
  }

  bool check_lane_data(const CallExpr& call, StringRef name) {
    if (source.is_body_only()) return true;
    const QualType element = value_type(call.getArg(0)->getType(), source.context).element;
    if (element->isIntegerType() && source.context.getTypeSize(element) == 64) {
      return refuse(call.getExprLoc(), "Apple's SIMD-group functions take no 64-bit integers");
    }
    const bool moves_data = !call.getDirectCallee()->getParamDecl(0)->getType()->isBooleanType() ||
                            call.getDirectCallee()->isTemplateInstantiation();
    return !moves_data || !name.starts_with("simd_") ||
           !(element->isBFloat16Type() || element->isBooleanType()) ||
           refuse(call.getExprLoc(),
                  "Apple's SIMD-group functions take no bfloat or bool; convert it");
  }

  bool check_atomic(const CallExpr& call, StringRef name) {
    const QualType object = call.getArg(0)->getType()->getPointeeType();
    const auto* atomic =
        object.isNull()
            ? nullptr
            : dyn_cast_or_null<ClassTemplateSpecializationDecl>(object->getAsCXXRecordDecl());
    if (!atomic || !source.is_library_class(object, "atomic")) return true;
    const QualType value = atomic->getTemplateArgs()[0].getAsType();
    const bool is_long = source.context.getTypeSize(value) == 64;
    if (object.getAddressSpace() == LangAS::opencl_local && (is_long || value->isFloatingType())) {
      return refuse(call.getExprLoc(), "Apple's threadgroup atomics take no float or ulong");
    }
    if (is_long != (name == "atomic_min_explicit" || name == "atomic_max_explicit")) {
      return refuse(
          call.getExprLoc(),
          "Apple's atomic_min_explicit and atomic_max_explicit go with ulong, and no others do");
    }
    return !value->isFloatingType() || !name.starts_with("atomic_fetch_m") ||
           refuse(call.getExprLoc(), "Apple's float atomics have no minimum or maximum");
  }

  /// Where two overloads each match some argument exactly, or none matches any, neither is better.
  bool check_overload(const CallExpr& call, StringRef name) {
    const bool takes_integers = llvm::is_contained(kForAllNumbers, name);
    if (!takes_integers && !llvm::is_contained(kForRealNumbers, name)) return true;
    llvm::SmallPtrSet<const Type*, 2> exact;
    for (const Expr* argument : call.arguments()) {
      const Type* type = argument->IgnoreImpCasts()->getType().getCanonicalType().getTypePtr();
      if (!type->isBuiltinType() || type->isBFloat16Type() || type->isBooleanType()) return true;
      if (takes_integers || type->isFloatingType()) exact.insert(type);
    }
    return exact.size() == 1 ||
           refuse(call.getExprLoc(),
                  "this call of '" + name +
                      "' is ambiguous to Apple's compiler; give its arguments one type" +
                      (takes_integers ? "" : ", half or float"));
  }

  [[nodiscard]] bool holds_tile(QualType type) const {
    const CXXRecordDecl* record = source.context.getBaseElementType(type)->getAsCXXRecordDecl();
    if (!record || !record->hasDefinition()) return false;
    return source.is_library_class(type, "simdgroup_matrix") ||
           llvm::any_of(record->getDefinition()->fields(),
                        [&](const FieldDecl* field) { return holds_tile(field->getType()); });
  }

  void check_is_not_whole_tile(const Expr& operand) {
    const auto* call = dyn_cast<CXXMemberCallExpr>(operand.IgnoreParenImpCasts());
    const CXXMethodDecl* method = call ? call->getMethodDecl() : nullptr;
    if (method && method->getIdentifier() && method->getName() == "thread_elements" &&
        source.is_library(method->getLocation())) {
      refuse(call->getExprLoc(), "Apple's thread_elements() is no vector of 2; subscript it");
    }
  }
};

}  // namespace

void check_calls(StrictSource& source) { CallCheck(source).TraverseAST(source.context); }

}  // namespace ingot::compiler
