#include "compiler/cuda/warpgroups.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/NVPTXAddrSpace.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/facts.hpp"
#include "compiler/ir/primitives.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kUsesWarpgroups = "ingot.uses-warpgroups";
/// A product's last arguments say which instruction it is.
constexpr unsigned kLiterals = 4;

/// As `form` in products/warpgroups.h.
enum class Form : std::uint8_t { terms_in_lines, terms_across_lines, held };

struct Product {
  explicit Product(const CallInst& call) {
    const auto literal = [&](unsigned index) {
      return cast<ConstantInt>(call.getArgOperand(call.arg_size() - kLiterals + index))
          ->getZExtValue();
    };
    columns = literal(0);
    type = literal(1) != 0 ? "bf16" : "f16";
    left_form = static_cast<Form>(literal(2));
    right_form = static_cast<Form>(literal(3));
  }

  [[nodiscard]] unsigned sum_count() const { return columns / 2; }
  [[nodiscard]] bool is_held() const { return left_form == Form::held; }

  /// Whether each factor in memory is transposed.
  [[nodiscard]] SmallVector<std::string, 2> transposes() const {
    SmallVector<std::string, 2> flags;
    for (const Form form : {left_form, right_form}) {
      if (form != Form::held) flags.push_back(form == Form::terms_in_lines ? "0" : "1");
    }
    return flags;
  }

  [[nodiscard]] std::string text() const {
    unsigned next = 0;
    const auto operands = [&](unsigned count) {
      SmallVector<std::string> names;
      while (names.size() < count) names.push_back("$" + std::to_string(next++));
      return count == 1 ? names.front() : "{" + join(names, ", ") + "}";
    };
    const std::string results = operands(sum_count());
    next += sum_count();
    const std::string of_left = operands(is_held() ? 4 : 1);
    const std::string of_right = operands(1);
    return formatv(
               "{{ .reg .pred adds; setp.ne.b32 adds, {0}, 0; "
               "wgmma.mma_async.sync.aligned.m64n{1}k16.f32.{2}.{2} {3}, {4}, {5}, adds, 1, 1, "
               "{6}; }",
               operands(1), columns, type, results, of_left, of_right, join(transposes(), ", "))
        .str();
  }

  [[nodiscard]] std::string constraints() const {
    SmallVector<std::string> all(sum_count(), "=f");
    for (const unsigned sum : seq(sum_count())) all.push_back(std::to_string(sum));
    return join(all, ",") + (is_held() ? ",r,r,r,r" : ",l") + ",l,r";
  }

  unsigned columns = 0;
  const char* type = nullptr;
  Form left_form{};
  Form right_form{};
};

/// The library keeps a fragment's four tiles row by row, and the instruction column by column.
unsigned tile_for(unsigned place) { return (place & ~3U) | (place & 1) << 1 | (place & 2) >> 1; }

void pass_values(CallInst& call) {
  const Product product(call);
  Value* first_sum = call.getArgOperand(0);
  Value* held_left = call.getArgOperand(1);
  Value* left = call.getArgOperand(2);
  Value* right = call.getArgOperand(3);
  Value* adds = call.getArgOperand(4);
  IRBuilder<> builder(&call);
  const auto sum_at = [&](unsigned place) {
    return builder.CreateConstGEP1_32(builder.getFloatTy(), first_sum,
                                      2 * tile_for(place / 2) + place % 2);
  };
  SmallVector<Value*> operands;
  for (const unsigned place : seq(product.sum_count())) {
    operands.push_back(builder.CreateLoad(builder.getFloatTy(), sum_at(place)));
  }
  if (product.is_held()) {
    for (const unsigned place : seq(4U)) {
      operands.push_back(builder.CreateLoad(
          builder.getInt32Ty(),
          builder.CreateConstGEP1_32(builder.getInt32Ty(), held_left, tile_for(place))));
    }
  } else {
    operands.push_back(left);
  }
  operands.append({right, builder.CreateZExt(adds, builder.getInt32Ty())});
  operands.append(call.arg_end() - kLiterals, call.arg_end());
  Type* sums = StructType::get(call.getContext(),
                               SmallVector<Type*>(product.sum_count(), builder.getFloatTy()));
  CallInst* result = create_primitive_call(
      builder, Primitive::warpgroup, sums, operands,
      formatv("product_{0}_{1}", product.columns, product.is_held() ? "held" : "stored"));
  for (const unsigned place : seq(product.sum_count())) {
    builder.CreateStore(builder.CreateExtractValue(result, place), sum_at(place));
  }
  call.eraseFromParent();
}

StringRef step_of(const CallInst& call) {
  return call.getCalledFunction()->getName().split("warpgroup_").second;
}

/// The text and the constraints.
std::pair<std::string, std::string> assembly_for(const CallInst& call) {
  const StringRef step = step_of(call);
  if (step == "publish") return {"fence.proxy.async.shared::cta;", "~{memory}"};
  if (step == "begin") return {"wgmma.fence.sync.aligned;", "~{memory}"};
  if (step == "commit") return {"wgmma.commit_group.sync.aligned;", "~{memory}"};
  if (step == "await") return {"wgmma.wait_group.sync.aligned $0;", "n,~{memory}"};
  if (step == "pin") return {"", "=r,0"};
  const Product product(call);
  return {product.text(), product.constraints()};
}

Value* lower(CallInst& call) {
  IRBuilder<> builder(&call);
  if (step_of(call) == "address") {
    return builder.CreatePtrToInt(
        builder.CreateAddrSpaceCast(call.getArgOperand(0),
                                    builder.getPtrTy(NVPTXAS::ADDRESS_SPACE_SHARED)),
        call.getType());
  }
  const auto [text, constraints] = assembly_for(call);
  const unsigned count = call.arg_size() - (step_of(call).starts_with("product") ? kLiterals : 0);
  auto* type =
      FunctionType::get(call.getType(), call.getFunctionType()->params().take_front(count), false);
  CallInst* assembly =
      builder.CreateCall(InlineAsm::get(type, text, constraints, /*hasSideEffects=*/true),
                         SmallVector<Value*>(call.arg_begin(), call.arg_begin() + count));
  assembly->setConvergent();
  return assembly;
}

}  // namespace

void take_sums_by_value(Module& module) {
  if (Function* product = module.getFunction("__ingot_warpgroup_product")) {
    for (CallInst* call : calls_of(*product)) pass_values(*call);
  }
}

bool uses_warpgroups(const Module& module) {
  return fact(module, kUsesWarpgroups) != 0 || calls_primitive(module, Primitive::warpgroup);
}

void lower_warpgroups(Compilation& compilation) {
  if (!uses_warpgroups(compilation.module())) return;
  set_fact(compilation.module(), kUsesWarpgroups, 1);
  for (Function* function : defined_functions(compilation.module())) {
    for (const auto& [call, primitive] : primitive_calls(*function)) {
      if (primitive == Primitive::warpgroup) replace(*call, lower(*call));
    }
  }
}

}  // namespace ingot::compiler
