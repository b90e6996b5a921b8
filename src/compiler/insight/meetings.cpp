#include "compiler/insight/meetings.hpp"

#include <llvm/ADT/PostOrderIterator.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/Dominators.h>
#include <llvm/IR/IntrinsicInst.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/primitives.hpp"
#include "protocol/debugging.hpp"

namespace ingot::compiler {
using namespace llvm;
using protocol::DebuggedThread;
using protocol::Stop;
namespace {

/// Each block comes after those that lead to it, and the blocks of a loop stay together.
SmallVector<BasicBlock*> in_program_order(Function& function, const LoopInfo& loops) {
  auto blocks = to_vector_of<BasicBlock*>(ReversePostOrderTraversal(&function));
  DenseMap<const BasicBlock*, unsigned> numbers;
  for (const auto [number, block] : enumerate(blocks)) numbers[block] = number;
  const auto path_to = [&](const BasicBlock* block) {
    std::vector<unsigned> path = {numbers.at(block)};
    for (const Loop* loop = loops.getLoopFor(block); loop; loop = loop->getParentLoop()) {
      path.insert(path.begin(), numbers.at(loop->getHeader()));
    }
    return path;
  };
  std::ranges::sort(blocks, {}, path_to);
  return blocks;
}

void stop(IRBuilderBase& builder, Stop kind, Value* place) {
  Module& module = *builder.GetInsertBlock()->getModule();
  builder.CreateCall(module.getOrInsertFunction(protocol::kStopSymbol, builder.getVoidTy(),
                                                place->getType(), place->getType()),
                     {builder.getInt32(static_cast<std::uint32_t>(kind)), place});
}

std::optional<Stop> stop_for(Primitive primitive) {
  switch (primitive) {
    case Primitive::threadgroup_barrier: return Stop::threadgroup_barrier;
    case Primitive::simdgroup_barrier: return Stop::access;
    case Primitive::ballot: return Stop::ballot;
    case Primitive::shuffle: return Stop::shuffle;
    case Primitive::shuffle_up: return Stop::shuffle_up;
    case Primitive::shuffle_down: return Stop::shuffle_down;
    case Primitive::shuffle_xor: return Stop::shuffle_xor;
    case Primitive::reduce: return Stop::reduce;
    case Primitive::inclusive_scan: return Stop::inclusive_scan;
    case Primitive::exclusive_scan: return Stop::exclusive_scan;
    case Primitive::tile_product: return Stop::tile_product;
    case Primitive::tile_transpose: return Stop::tile_transpose;
    default: return std::nullopt;
  }
}

Function* combining_function(const CallInst& call) {
  Module& module = *call.getCalledFunction()->getParent();
  const std::string name = ("combine." + call.getCalledFunction()->getName()).str();
  if (Function* known = module.getFunction(name)) return known;
  Type* word = Type::getInt32Ty(call.getContext());
  Function* function = Function::Create(FunctionType::get(word, {word, word}, false),
                                        GlobalValue::InternalLinkage, name, module);
  IRBuilder<> builder(BasicBlock::Create(call.getContext(), "", function));
  const auto operand = [&](unsigned index) {
    return builder.CreateBitCast(function->getArg(index), call.getType());
  };
  builder.CreateRet(
      builder.CreateBitCast(combine(builder, combiner_of(call), operand(0), operand(1)), word));
  return function;
}

void lower_meeting(IRBuilderBase& builder, CallInst& call, Stop kind, Value* place) {
  Value* words = thread_field(builder, offsetof(DebuggedThread, words));
  SmallVector<Value*> operands(call.args());
  if (kind == Stop::reduce || kind == Stop::inclusive_scan || kind == Stop::exclusive_scan) {
    operands.push_back(identity_of(combiner_of(call), call.getType()));
    builder.CreateStore(combining_function(call),
                        thread_field(builder, offsetof(DebuggedThread, combine)));
  }
  for (const auto [index, operand] : enumerate(operands)) {
    Value* word = operand->getType()->isIntegerTy()
                      ? builder.CreateZExt(operand, builder.getInt32Ty())
                      : operand;
    builder.CreateStore(word, builder.CreateConstGEP1_32(builder.getInt32Ty(), words, index));
  }
  stop(builder, kind, place);
  if (!call.getType()->isVoidTy())
    call.replaceAllUsesWith(builder.CreateAlignedLoad(call.getType(), words, Align(4)));
  call.eraseFromParent();
}

void lower_primitive(IRBuilderBase& builder, CallInst& call, Primitive primitive, Value* place) {
  if (const auto kind = stop_for(primitive)) return lower_meeting(builder, call, *kind, place);
  if (!is_geometry(primitive)) {
    // The rest are for other targets, behind conditions that never hold here.
    if (!call.getType()->isVoidTy())
      call.replaceAllUsesWith(Constant::getNullValue(call.getType()));
    call.eraseFromParent();
    return;
  }
  Value* field = thread_field(builder, offsetof(DebuggedThread, index));
  if (primitive != Primitive::thread_index) {
    const std::size_t coordinate =
        static_cast<unsigned>(primitive) - static_cast<unsigned>(Primitive::position);
    field = builder.CreateGEP(call.getType(),
                              thread_field(builder, offsetof(DebuggedThread, coordinates) +
                                                        coordinate * sizeof(protocol::Extent)),
                              call.getArgOperand(0));
  }
  replace(call, builder.CreateLoad(call.getType(), field));
}

bool may_touch_shared_memory(Instruction& instruction) {
  const auto is_shared = [](const Value* pointer) {
    return pointer->getType()->isPointerTy() && !isa<AllocaInst>(getUnderlyingObject(pointer));
  };
  if (const auto* copy = dyn_cast<MemIntrinsic>(&instruction))
    return any_of(copy->args(), is_shared);
  const Use* address = address_of(instruction);
  return address && is_shared(*address);
}

void add_stop(Instruction& instruction, Value* place) {
  IRBuilder<> builder(&instruction);
  auto* call = dyn_cast<CallInst>(&instruction);
  if (const auto primitive = called_primitive(&instruction))
    return lower_primitive(builder, *call, *primitive, place);
  if (may_touch_shared_memory(instruction)) {
    stop(builder, instruction.isAtomic() || instruction.isVolatile() ? Stop::atomic : Stop::access,
         place);
  } else if (call && (callee_of(call) || call->isIndirectCall())) {
    stop(builder, Stop::enter, place);
    builder.SetInsertPoint(call->getParent(), std::next(call->getIterator()));
    builder.SetCurrentDebugLocation(call->getDebugLoc());
    stop(builder, Stop::leave, place);
  }
}

}  // namespace

Value* thread_field(IRBuilderBase& builder, std::size_t offset) {
  Module& module = *builder.GetInsertBlock()->getModule();
  return byte_offset(builder,
                     builder.CreateCall(module.getOrInsertFunction(protocol::kCurrentThreadSymbol,
                                                                   builder.getPtrTy())),
                     offset);
}

void add_stops(Function& function) {
  const LoopInfo loops{DominatorTree(function)};
  IRBuilder<> builder(function.getContext());
  // A lane that goes round again first waits at the loop's end for those still in this round.
  DenseMap<const Loop*, std::uint32_t> starts;
  DenseMap<const Loop*, std::uint32_t> ends;
  std::uint32_t place = 0;
  for (BasicBlock* block : in_program_order(function, loops)) {
    if (loops.isLoopHeader(block)) starts[loops.getLoopFor(block)] = ++place;
    for (Instruction* instruction : SmallVector<Instruction*>(make_pointer_range(*block)))
      add_stop(*instruction, builder.getInt32(++place));
    for (const Loop* loop = loops.getLoopFor(block); loop; loop = loop->getParentLoop())
      ends[loop] = ++place;
  }
  for (const Loop* loop : loops.getLoopsInPreorder()) {
    BasicBlock* header = loop->getHeader();
    PHINode* reached = PHINode::Create(builder.getInt32Ty(), 2, "", header->begin());
    for (BasicBlock* from : predecessors(header))
      reached->addIncoming(builder.getInt32((loop->contains(from) ? ends : starts).at(loop)), from);
    builder.SetInsertPoint(&*header->getFirstInsertionPt());
    stop(builder, Stop::access, reached);
  }
}

}  // namespace ingot::compiler
