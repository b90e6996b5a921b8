#include "compiler/frontend/unavailable.hpp"

#include <clang/AST/DeclCXX.h>
#include <clang/AST/Expr.h>

#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/language.hpp"
#include "compiler/frontend/reachable.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

/// Looks through pointers, references and arrays, but not into the user's structs: a kernel may
/// well read the numbers in an argument buffer that also holds a ray-tracing structure.
StringRef feature_of_type(QualType type) {
  while (!type.isNull()) {
    for (const UnavailableSpace& space : kUnavailableSpaces) {
      if (type.getAddressSpace() == getLangASFromTargetAS(space.number)) return space.feature;
    }
    if (const RecordDecl* record = type->getAsRecordDecl()) return feature_declaring(*record);
    const ArrayType* array = type->getAsArrayTypeUnsafe();
    type = array ? array->getElementType() : type->getPointeeType();
  }
  return "";
}

}  // namespace

StringRef feature_marked_on(const Decl& declaration) {
  const AnnotateAttr* mark = find_attribute(declaration, kUnavailableMark);
  const auto* name = mark ? dyn_cast_or_null<StringLiteral>(attribute_argument(*mark)) : nullptr;
  return name ? name->getString() : "";
}

StringRef feature_declaring(const Decl& declaration) {
  const auto* scope = isa<NamespaceDecl>(declaration) ? cast<DeclContext>(&declaration)
                                                      : declaration.getDeclContext();
  for (; scope; scope = scope->getParent()) {
    const auto* space = dyn_cast<NamespaceDecl>(scope);
    if (space && space->getName() == "__tensors") {
      return parsed_language == protocol::Language::metal_3_2 ? StringRef(kTensors) : StringRef();
    }
    if (!space || !space->hasAttrs()) continue;
    if (const StringRef feature = feature_marked_on(*space); !feature.empty()) return feature;
  }
  return "";
}

FeatureUse first_feature_use(const FunctionDecl& kernel) {
  FeatureUse first;
  const auto note = [&](StringRef feature, SourceLocation location) {
    if (first.feature.empty()) first = {feature, location};
  };
  walk_reachable(
      kernel,
      [&](const Decl& declaration) {
        note(feature_marked_on(declaration), declaration.getLocation());
        note(feature_of_type(cast<ValueDecl>(declaration).getType()), declaration.getLocation());
      },
      [&](const Expr& expression) {
        note(feature_of_type(expression.getType()), expression.getExprLoc());
        const auto* call = dyn_cast<CallExpr>(&expression);
        if (const Decl* callee = call ? call->getCalleeDecl() : nullptr) {
          note(feature_declaring(*callee), call->getExprLoc());
        }
      });
  return first;
}

}  // namespace ingot::compiler
