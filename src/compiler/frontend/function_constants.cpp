#include "compiler/frontend/function_constants.hpp"

#include "compiler/frontend/attributes.hpp"
#include "compiler/frontend/diagnostics.hpp"
#include "compiler/frontend/reachable.hpp"
#include "compiler/frontend/value_types.hpp"

namespace ingot::compiler {
using namespace clang;
namespace {

FunctionConstants* current_constants = nullptr;

Expr* literal(const ASTContext& context, QualType type, std::uint64_t bits, SourceLocation at) {
  if (type->isBooleanType()) return CXXBoolLiteralExpr::Create(context, bits != 0, type, at);
  const llvm::APInt word = llvm::APInt(64, bits).trunc(context.getTypeSize(type));
  if (type->isIntegerType()) return IntegerLiteral::Create(context, word, type, at);
  const llvm::APFloat real(context.getFloatTypeSemantics(type), word);
  return FloatingLiteral::Create(context, real, true, type, at);
}

}  // namespace

FunctionConstants::FunctionConstants(Sema& sema, ArrayRef<protocol::ConstantValue> values)
    : sema_(sema), values_(values) {
  current_constants = this;
}

FunctionConstants::~FunctionConstants() { current_constants = nullptr; }

FunctionConstants& FunctionConstants::current() { return *current_constants; }

void FunctionConstants::declare(VarDecl& variable) {
  ASTContext& context = sema_.getASTContext();
  const SourceLocation location = variable.getLocation();
  const auto refuse = [&](const Twine& message) {
    report_error(sema_.getDiagnostics(), location, message);
    variable.setInvalidDecl();
  };
  if (!variable.getDeclContext()->isFileContext() ||
      variable.getType().getAddressSpace() != LangAS::opencl_constant) {
    return refuse("a function constant must be a program-scope 'constant' variable");
  }
  sema_.isCompleteType(location, variable.getType());
  const ValueType type = value_type(variable.getType(), context);
  const auto scalar = scalar_of(type.element, context);
  if (!scalar) return refuse("a function constant must be a scalar or a vector, and not bfloat");
  const auto index = integer_argument(*find_attribute(variable, "function_constant"), context);
  if (!index || *index < 0 || *index > protocol::kMaxConstantIndex) {
    return refuse("a function constant's index must be an integer from 0 to " +
                  Twine(protocol::kMaxConstantIndex));
  }

  const protocol::Constant constant{variable.getNameAsString(), static_cast<std::uint32_t>(*index),
                                    *scalar, type.components};
  const auto [slot, is_new] = by_index_.try_emplace(constant.index, Entry{constant, &variable});
  Entry& entry = slot->second;
  if (!is_new) {
    return refuse("function constant index " + Twine(*index) + " is already taken by '" +
                  entry.constant.name + "'");
  }
  by_declaration_[variable.getCanonicalDecl()] = &entry;

  const auto* value =
      llvm::find_if(values_, [&](const auto& given) { return given.index == constant.index; });
  entry.defined = value != values_.end();
  if (!entry.defined) return variable.setStorageClass(SC_Extern);
  SmallVector<Expr*> components;
  for (const std::uint64_t bits : value->bits) {
    components.push_back(literal(context, type.element, bits, location));
  }
  sema_.AddInitializerToDecl(&variable, sema_.ActOnInitList(location, components, location).get(),
                             /*DirectInit=*/true);
}

ExprResult FunctionConstants::is_defined(MultiExprArg arguments, SourceLocation location) {
  const auto* name =
      arguments.size() == 1 ? dyn_cast<DeclRefExpr>(arguments[0]->IgnoreParens()) : nullptr;
  const Entry* entry = name ? by_declaration_.lookup(name->getDecl()->getCanonicalDecl()) : nullptr;
  if (!entry) {
    report_error(sema_.getDiagnostics(), location,
                 "is_function_constant_defined takes the name of one function constant");
    return ExprError();
  }
  const ASTContext& context = sema_.getASTContext();
  Expr* answer = CXXBoolLiteralExpr::Create(context, entry->defined, context.BoolTy, location);
  guards_[answer] = entry;
  return answer;
}

std::vector<protocol::Constant> FunctionConstants::all() const {
  std::vector<protocol::Constant> constants;
  constants.reserve(by_index_.size());
  for (const auto& [index, entry] : by_index_) constants.push_back(entry.constant);
  return constants;
}

std::map<std::uint32_t, FunctionConstants::Use> FunctionConstants::used_by(const Decl& root) const {
  if (by_index_.empty()) return {};
  std::map<std::uint32_t, Use> uses;
  const auto use = [&](const Entry& entry) -> Use& {
    return uses.try_emplace(entry.constant.index, Use{&entry}).first->second;
  };
  walk_reachable(
      root,
      [&](const Decl& declaration) {
        if (const Entry* entry = by_declaration_.lookup(declaration.getCanonicalDecl()))
          use(*entry);
      },
      [&](const Expr& expression) {
        if (const Entry* entry = guards_.lookup(&expression)) use(*entry).guarded = true;
      });
  return uses;
}

}  // namespace ingot::compiler
