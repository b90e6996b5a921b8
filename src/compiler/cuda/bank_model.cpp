#include "compiler/cuda/bank_model.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/SmallSet.h>
#include <llvm/Analysis/ConstantFolding.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Operator.h>

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr std::uint64_t kBanks = 32;
constexpr std::uint64_t kBankBytes = 4;

/// Runs one lane's arithmetic. A number from memory is taken for a round size or stride, and
/// whatever else is not known for zero.
class LaneGuess {
 public:
  LaneGuess(unsigned lane, const DataLayout& layout) : lane_(lane), layout_(layout) {}

  std::uint64_t address(Value* pointer) {
    if (++steps_ > kMostSteps) return 0;
    pointer = first_value(pointer->stripPointerCasts());
    const auto* indexed = dyn_cast<GEPOperator>(pointer);
    if (!indexed) return 0;
    const unsigned bits = layout_.getIndexTypeSizeInBits(indexed->getType());
    SmallMapVector<Value*, APInt, 4> indices;
    APInt sum(bits, 0);
    if (!indexed->collectOffset(layout_, bits, indices, sum)) return 0;
    for (const auto& [index, scale] : indices) {
      if (const auto* known = dyn_cast<ConstantInt>(value(index))) {
        sum += known->getValue().sextOrTrunc(bits) * scale;
      }
    }
    return sum.getSExtValue() + address(indexed->getOperand(0));
  }

 private:
  static constexpr unsigned kMostSteps = 512;
  static constexpr std::uint64_t kRoundNumber = 4096;

  /// A loop's counter starts from the value that does not use it.
  Value* first_value(Value* wanted) {
    while (isa<PHINode, FreezeInst>(wanted) && ++steps_ < kMostSteps) {
      const auto choices = cast<Instruction>(wanted)->operand_values();
      const auto start = find_if(choices, [&](const Value* choice) {
        return !isa<User>(choice) || !is_contained(cast<User>(choice)->operand_values(), wanted);
      });
      if (start == choices.end()) break;
      wanted = *start;
    }
    return wanted;
  }

  Constant* value(Value* wanted) {
    wanted = first_value(wanted);
    if (auto* fixed = dyn_cast<Constant>(wanted)) return fixed;
    const auto [known, is_new] =
        values_.try_emplace(wanted, Constant::getNullValue(wanted->getType()));
    auto* instruction = dyn_cast<Instruction>(wanted);
    if (!is_new || !instruction || !wanted->getType()->isIntegerTy() || ++steps_ > kMostSteps) {
      return known->second;
    }
    if (Constant* result = compute(*instruction)) values_[wanted] = result;
    return values_[wanted];
  }

  Constant* compute(Instruction& instruction) {
    const auto number = [&](std::uint64_t value) {
      return ConstantInt::get(
          instruction.getContext(),
          APInt(64, value).zextOrTrunc(instruction.getType()->getIntegerBitWidth()));
    };
    if (isa<LoadInst>(instruction)) return number(kRoundNumber);
    if (isa<PHINode>(instruction)) return nullptr;
    if (const auto* call = dyn_cast<IntrinsicInst>(&instruction);
        call &&
        is_contained({Intrinsic::nvvm_read_ptx_sreg_laneid, Intrinsic::nvvm_read_ptx_sreg_tid_x},
                     call->getIntrinsicID())) {
      return number(lane_);
    }
    SmallVector<Constant*> operands;
    for (Value* operand : instruction.operand_values()) operands.push_back(value(operand));
    return ConstantFoldInstOperands(&instruction, operands, layout_);
  }

  unsigned lane_;
  const DataLayout& layout_;
  DenseMap<Value*, Constant*> values_;
  unsigned steps_ = 0;
};

}  // namespace

LaneAddresses guess_addresses(Instruction& access) {
  LaneAddresses addresses;
  for (auto [lane, address] : enumerate(addresses)) {
    address = LaneGuess(lane, access.getDataLayout()).address(getLoadStorePointerOperand(&access));
  }
  return addresses;
}

std::size_t count_turns(const LaneAddresses& addresses, std::uint64_t bytes) {
  // Wide accesses are served a few lanes at a time. Lanes can share a word.
  const std::uint64_t word_bytes = std::max(bytes, kBankBytes);
  const std::uint64_t together = kBanks * kBankBytes / word_bytes;
  std::size_t total = 0;
  for (ArrayRef rest = addresses; !rest.empty(); rest = rest.drop_front(together)) {
    SmallSet<std::uint64_t, kBanks> words;
    std::array<std::size_t, kBanks> turns{};
    for (const std::uint64_t address : rest.take_front(together)) {
      if (words.insert(address / word_bytes).second) ++turns[address / word_bytes % together];
    }
    total += *max_element(turns);
  }
  return total;
}

}  // namespace ingot::compiler
