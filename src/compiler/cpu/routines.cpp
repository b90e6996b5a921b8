#include "compiler/cpu/routines.hpp"

#include <llvm/ADT/SmallVectorExtras.h>

#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr StringLiteral kTileProductName = "ingot.tile_product";

/// Leaves the builder in the entry block.
Function& start_routine(Module& module, StringRef name, ArrayRef<Type*> parameters,
                        IRBuilderBase& builder) {
  Function& routine = *Function::Create(FunctionType::get(builder.getVoidTy(), parameters, false),
                                        GlobalValue::InternalLinkage, name, module);
  routine.setDoesNotThrow();
  routine.setWillReturn();
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", &routine));
  return routine;
}

}  // namespace

// Eight consecutive lanes hold four rows of a tile, at two columns. In that layout, both factors of
// each multiply-add are loads that repeat what they read, and so need no shuffle.
Function& tile_product_routine(Module& module) {
  if (Function* known = module.getFunction(kTileProductName)) return *known;
  IRBuilder<> builder(module.getContext());
  Function& routine =
      start_routine(module, kTileProductName, SmallVector<Type*>(6, builder.getPtrTy()), builder);
  routine.setOnlyAccessesArgMemory();

  Type* quarter = FixedVectorType::get(builder.getFloatTy(), 8);
  const auto address = [&](unsigned argument, unsigned row, unsigned column) {
    const unsigned lane = (row & 4) << 2 | (column & 4) << 1 | (row & 3) << 1;
    return byte_offset(builder, routine.getArg(argument + column % 2), lane * sizeof(float));
  };
  // Merged loads would need shuffles after all, and more registers than there are.
  const auto load_factor = [&](Type* type, Value* from) {
    return builder.CreateAlignedLoad(type, from, Align(4), /*isVolatile=*/true);
  };
  constexpr std::array kRows = {0U, 4U};
  constexpr std::array kColumns = {0U, 1U, 4U, 5U};

  SmallVector<Value*> places;
  for (const unsigned column : kColumns) {
    for (const unsigned row : kRows) places.push_back(address(4, row, column));
  }
  auto sums = map_to_vector(
      places, [&](Value* place) -> Value* { return builder.CreateLoad(quarter, place); });
  for (unsigned k = 0; k < 8; ++k) {
    const auto column_k =
        map_to_vector(seq(8), [&](int lane) -> int { return (lane & 6) | (k >> 1 & 1); });
    const auto lefts = map_to_vector(kRows, [&](unsigned row) {
      return builder.CreateShuffleVector(load_factor(quarter, address(0, row, k)), column_k);
    });
    Value** sum = sums.begin();
    for (const unsigned column : kColumns) {
      Value* pair = load_factor(builder.getDoubleTy(), address(2, k, column));
      Value* right = builder.CreateBitCast(builder.CreateVectorSplat(4, pair), quarter);
      for (Value* left : lefts) {
        *sum = builder.CreateFMA(left, right, *sum);
        ++sum;
      }
    }
  }
  for (const auto [sum, place] : zip_equal(sums, places)) builder.CreateStore(sum, place);
  builder.CreateRetVoid();
  return routine;
}

bool is_tile_product_call(const Instruction& instruction) {
  const auto* call = dyn_cast<CallInst>(&instruction);
  return call && call->getCalledOperand()->getName() == kTileProductName;
}

Function& transfer_routine(Module& module, Transfer transfer, unsigned width, std::uint64_t bytes) {
  const bool gathers = transfer == Transfer::gather;
  const std::string name = (gathers ? "ingot.gather." : "ingot.scatter.") + std::to_string(bytes);
  if (Function* known = module.getFunction(name)) return *known;
  IRBuilder<> builder(module.getContext());
  Type* word = builder.getInt64Ty();
  Function& routine = start_routine(
      module, name, {word, builder.getPtrTy(), builder.getInt32Ty(), builder.getPtrTy()}, builder);
  const auto copy_lane = [&](Value* lane) {
    Value* offset = builder.CreateLoad(word, builder.CreateGEP(word, routine.getArg(1), lane));
    Value* memory =
        builder.CreateIntToPtr(builder.CreateAdd(routine.getArg(0), offset), builder.getPtrTy());
    Value* row =
        builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), bytes), routine.getArg(3), lane);
    builder.CreateMemCpyInline(gathers ? row : memory, Align(1), gathers ? memory : row, Align(1),
                               builder.getInt64(bytes));
  };

  BasicBlock* all = BasicBlock::Create(module.getContext(), "", &routine);
  BasicBlock* some = BasicBlock::Create(module.getContext(), "", &routine);
  BasicBlock* done = BasicBlock::Create(module.getContext(), "", &routine);
  Value* mask = routine.getArg(2);
  builder.CreateCondBr(builder.CreateICmpEQ(mask, builder.getInt(APInt::getLowBitsSet(32, width))),
                       all, some);
  builder.SetInsertPoint(all);
  for (unsigned lane = 0; lane < width; ++lane) copy_lane(builder.getInt32(lane));
  builder.CreateBr(done);

  builder.SetInsertPoint(some);
  PHINode* remaining = builder.CreatePHI(mask->getType(), 2);
  copy_lane(builder.CreateBinaryIntrinsic(Intrinsic::cttz, remaining, builder.getTrue()));
  Value* rest = builder.CreateAnd(remaining, builder.CreateSub(remaining, builder.getInt32(1)));
  remaining->addIncoming(mask, &routine.getEntryBlock());
  remaining->addIncoming(rest, some);
  builder.CreateCondBr(builder.CreateIsNotNull(rest), some, done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
  return routine;
}

}  // namespace ingot::compiler
