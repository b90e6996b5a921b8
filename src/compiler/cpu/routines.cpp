#include "compiler/cpu/routines.hpp"

#include <llvm/ADT/SmallVectorExtras.h>

#include "compiler/bounds/careful_access.hpp"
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
  routine.addFnAttr(kRoutineAttribute);
  routine.setDoesNotThrow();
  routine.setWillReturn();
  builder.SetInsertPoint(BasicBlock::Create(module.getContext(), "", &routine));
  return routine;
}

}  // namespace

Value* place_in_tile_slot(IRBuilderBase& builder, Value* lane) {
  Value* differ = builder.CreateAnd(builder.CreateXor(lane, builder.CreateLShr(lane, 1)), 8);
  return builder.CreateXor(lane, builder.CreateOr(differ, builder.CreateShl(differ, 1)));
}

// Consecutive places hold the rows of a tile, at two columns. In that layout, both factors of each
// multiply-add are loads that repeat what they read, and so need no shuffle.
Function& tile_product_routine(Module& module, const VectorUnit& unit) {
  if (Function* known = module.getFunction(kTileProductName)) return *known;
  IRBuilder<> builder(module.getContext());
  Function& routine =
      start_routine(module, kTileProductName, SmallVector<Type*>(6, builder.getPtrTy()), builder);
  routine.setOnlyAccessesArgMemory();
  routine.addFnAttr("prefer-vector-width", "512");

  const unsigned rows = unit.register_bytes >= 64 ? 8 : 4;
  Type* strip = FixedVectorType::get(builder.getFloatTy(), 2 * rows);
  const auto address = [&](unsigned argument, unsigned row, unsigned column) {
    const unsigned place = (column & 4) << 2 | row << 1;
    return byte_offset(builder, routine.getArg(argument + column % 2), place * sizeof(float));
  };
  // Merged loads would need shuffles after all, and more registers than there are.
  const auto load_factor = [&](Type* type, Value* from) {
    return builder.CreateAlignedLoad(type, from, Align(4), /*isVolatile=*/true);
  };
  const auto first_rows = map_to_vector(seq(8 / rows), [&](unsigned at) { return at * rows; });
  constexpr std::array kColumns = {0U, 1U, 4U, 5U};

  SmallVector<Value*> places;
  for (const unsigned column : kColumns) {
    for (const unsigned row : first_rows) places.push_back(address(4, row, column));
  }
  auto sums = map_to_vector(
      places, [&](Value* place) -> Value* { return builder.CreateLoad(strip, place); });
  for (unsigned k = 0; k < 8; ++k) {
    const auto column_k =
        map_to_vector(seq(2 * rows), [&](unsigned at) -> int { return (at & ~1U) | (k >> 1 & 1); });
    const auto lefts = map_to_vector(first_rows, [&](unsigned row) {
      return builder.CreateShuffleVector(load_factor(strip, address(0, row, k)), column_k);
    });
    Value** sum = sums.begin();
    for (const unsigned column : kColumns) {
      Value* pair = load_factor(builder.getDoubleTy(), address(2, k, column));
      Value* right = builder.CreateBitCast(builder.CreateVectorSplat(rows, pair), strip);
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

void copy_row(IRBuilderBase& builder, Transfer transfer, Value* memory, Value* row,
              std::uint64_t bytes, const std::optional<Bounds>& bounds) {
  const bool gathers = transfer == Transfer::gather;
  const auto copy_whole = [&] {
    builder.CreateMemCpyInline(gathers ? row : memory, Align(1), gathers ? memory : row, Align(1),
                               builder.getInt64(bytes));
  };
  if (!bounds) return copy_whole();
  const auto create_block = [&] {
    return BasicBlock::Create(builder.getContext(), "", builder.GetInsertBlock()->getParent());
  };
  BasicBlock* inside = create_block();
  BasicBlock* outside = create_block();
  BasicBlock* after = create_block();
  builder.CreateCondBr(create_inside_test(builder, memory, bytes, *bounds), inside, outside);
  builder.SetInsertPoint(inside);
  copy_whole();
  builder.CreateBr(after);
  builder.SetInsertPoint(outside);
  Type* bits = builder.getIntNTy(8 * bytes);
  if (gathers) {
    builder.CreateAlignedStore(load_carefully(builder, bits, memory, *bounds), row, Align(1));
  } else {
    store_carefully(builder, builder.CreateAlignedLoad(bits, row, Align(1)), memory, *bounds);
  }
  builder.CreateBr(after);
  builder.SetInsertPoint(after);
}

Function& transfer_routine(Module& module, Transfer transfer, unsigned width, std::uint64_t bytes,
                           bool is_guarded, bool is_rare) {
  const bool gathers = transfer == Transfer::gather;
  const std::string name = (gathers ? "ingot.gather." : "ingot.scatter.") + std::to_string(bytes) +
                           (is_guarded ? ".guarded" : "") + (is_rare ? ".rare" : "");
  if (Function* known = module.getFunction(name)) return *known;
  IRBuilder<> builder(module.getContext());
  Type* word = builder.getInt64Ty();
  SmallVector<Type*> parameters = {word, builder.getPtrTy(), builder.getInt32Ty(),
                                   builder.getPtrTy()};
  if (is_guarded) parameters.append(2, builder.getPtrTy());
  Function& routine = start_routine(module, name, parameters, builder);
  const auto copy_lane = [&](Value* lane) {
    Value* offset = builder.CreateLoad(word, builder.CreateGEP(word, routine.getArg(1), lane));
    Value* memory =
        builder.CreateIntToPtr(builder.CreateAdd(routine.getArg(0), offset), builder.getPtrTy());
    Value* row =
        builder.CreateGEP(ArrayType::get(builder.getInt8Ty(), bytes), routine.getArg(3), lane);
    std::optional<Bounds> bounds;
    if (is_guarded) bounds = {routine.getArg(4), routine.getArg(5)};
    copy_row(builder, transfer, memory, row, bytes, bounds);
  };

  BasicBlock* some = BasicBlock::Create(module.getContext(), "", &routine);
  BasicBlock* done = BasicBlock::Create(module.getContext(), "", &routine);
  Value* mask = routine.getArg(2);
  if (is_rare) {
    // The loop around the call then keeps its values in registers.
    routine.setCallingConv(CallingConv::PreserveMost);
    builder.CreateBr(some);
  } else {
    BasicBlock* all = BasicBlock::Create(module.getContext(), "", &routine);
    builder.CreateCondBr(
        builder.CreateICmpEQ(mask, builder.getInt(APInt::getLowBitsSet(32, width))), all, some);
    builder.SetInsertPoint(all);
    for (unsigned lane = 0; lane < width; ++lane) copy_lane(builder.getInt32(lane));
    builder.CreateBr(done);
  }

  builder.SetInsertPoint(some);
  PHINode* remaining = builder.CreatePHI(mask->getType(), 2);
  copy_lane(builder.CreateBinaryIntrinsic(Intrinsic::cttz, remaining, builder.getTrue()));
  Value* rest = builder.CreateAnd(remaining, builder.CreateSub(remaining, builder.getInt32(1)));
  remaining->addIncoming(mask, &routine.getEntryBlock());
  remaining->addIncoming(rest, builder.GetInsertBlock());
  builder.CreateCondBr(builder.CreateIsNotNull(rest), some, done);
  builder.SetInsertPoint(done);
  builder.CreateRetVoid();
  return routine;
}

}  // namespace ingot::compiler
