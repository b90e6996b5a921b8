#include "compiler/cuda/fallbacks.hpp"

#include <llvm/IR/MDBuilder.h>
#include <llvm/Transforms/Utils/BasicBlockUtils.h>

#include "compiler/bounds/careful_access.hpp"
#include "compiler/bounds/lookup.hpp"
#include "compiler/bounds/range_tests.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

bool is_aligned_integer_load(const MemoryAccess& access) {
  return isa<LoadInst>(access.instruction) && access.instruction->getType()->isIntegerTy() &&
         access.is_aligned() && access.alignment >= access.bytes && isPowerOf2_64(access.bytes);
}

/// Loads a whole integer if its first byte is inside, and clears what lies past the end. Being
/// aligned, it cannot reach another page. That needs no call, so several can be under way at once.
void load_first_bytes(const MemoryAccess& access, const Bounds& bounds) {
  Instruction& load = *access.instruction;
  IRBuilder<> builder(&load);
  const auto low_bits = [&](Value* pointer) {
    return builder.CreatePtrToInt(pointer, builder.getInt32Ty());
  };
  Value* first_is_inside = builder.CreateAnd(builder.CreateICmpUGE(*access.address, bounds.begin),
                                             builder.CreateICmpULT(*access.address, bounds.end));
  Value* last_bits =
      builder.CreateShl(builder.CreateAnd(low_bits(bounds.end), access.bytes - 1), 3);
  Value* all = Constant::getAllOnesValue(load.getType());
  Value* mask = builder.CreateSelect(
      builder.CreateICmpULE(byte_offset(builder, *access.address, access.bytes), bounds.end), all,
      builder.CreateNot(
          builder.CreateShl(all, builder.CreateZExtOrTrunc(last_bits, load.getType()))));
  Instruction* kept = BinaryOperator::CreateAnd(&load, mask, "", load.getNextNode()->getIterator());
  load.replaceUsesWithIf(kept, [&](const Use& use) { return use.getUser() != kept; });
  make_only_if(access, first_is_inside);
}

}  // namespace

bool is_all_or_nothing(const MemoryAccess& access) {
  return !access.is_divisible() ||
         (access.is_aligned() &&
          (access.bytes == 1 || getLoadStoreType(access.instruction)->isFloatingPointTy()));
}

void make_only_if(const MemoryAccess& access, Value* condition) {
  Instruction& instruction = *access.instruction;
  IRBuilder<> builder(&instruction);
  if (isa<CallInst>(instruction)) {
    // The whole warp has to run an `ldmatrix`, and the first line of shared memory is always there.
    access.address->set(builder.CreateSelect(condition, *access.address,
                                             Constant::getNullValue((*access.address)->getType())));
    return;
  }
  Value* stray = instruction.use_empty() ? nullptr : access.create_stray_result(builder);
  BasicBlock* before = instruction.getParent();
  Instruction* allowed =
      SplitBlockAndInsertIfThen(condition, instruction.getIterator(), /*Unreachable=*/false,
                                MDBuilder(builder.getContext()).createLikelyBranchWeights());
  if (stray) {
    PHINode* either = PHINode::Create(instruction.getType(), 2, "", instruction.getIterator());
    instruction.replaceAllUsesWith(either);
    either->addIncoming(&instruction, allowed->getParent());
    either->addIncoming(stray, before);
  }
  instruction.moveBefore(allowed->getIterator());
}

void make_carefully(const MemoryAccess& access, Bounds bounds) {
  Instruction& instruction = *access.instruction;
  IRBuilder<> builder(&instruction);
  Value* address = *access.address;
  if (bounds.is_guess) {
    const Bounds found = look_up_bounds(builder, address, access.writes());
    Value* is_right = create_inside_test(builder, address, 1, bounds);
    Value* begin = builder.CreateSelect(is_right, bounds.begin, found.begin);
    bounds = {begin, builder.CreateSelect(is_right, bounds.end, found.end)};
  }
  if (is_all_or_nothing(access)) {
    RangeTests tests(builder);
    tests.require({{address}, bounds, {{access, 0}}});
    return make_only_if(access, tests.all_pass());
  }
  if (is_aligned_integer_load(access)) return load_first_bytes(access, bounds);
  if (isa<LoadInst>(instruction)) {
    return replace(instruction, load_carefully(builder, instruction.getType(), address, bounds));
  }
  store_carefully(builder, instruction.getOperand(0), address, bounds);
  instruction.eraseFromParent();
}

}  // namespace ingot::compiler
