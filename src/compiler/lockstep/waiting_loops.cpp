#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/PostDominators.h>
#include <llvm/IR/Dominators.h>
#include <llvm/Transforms/Utils/Local.h>

#include "compiler/ir/calls.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/loop_exits.hpp"
#include "compiler/ir/paths.hpp"
#include "compiler/ir/primitives.hpp"
#include "compiler/lockstep/lockstep.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Whether it reads what another thread may have written meanwhile.
bool polls(Instruction& instruction) {
  return (instruction.isAtomic() || instruction.isVolatile()) && !instruction.use_empty();
}

/// Whether a value is just what some atomic operation has read.
bool was_read(Value* value, unsigned depth = 0) {
  constexpr unsigned kMaxDepth = 6;
  auto* instruction = dyn_cast<Instruction>(value);
  if (!instruction || depth == kMaxDepth) return false;
  return polls(*instruction) ||
         (isa<PHINode, SelectInst, BitCastInst, ExtractValueInst>(instruction) &&
          any_of(instruction->operands(),
                 [&](Value* operand) { return was_read(operand, depth + 1); }));
}

class Waiting {
 public:
  explicit Waiting(Function& function)
      : dominators(function),
        loops(dominators),
        polling_(functions_reaching(*function.getParent(), polls)) {}

  /// The reads that decide when a loop ends, or the calls that make them.
  SmallVector<Instruction*> awaited_reads(const Loop& loop) const {
    SmallVector<Instruction*> reads;
    for (BasicBlock* block : loop.blocks()) {
      for (Instruction& instruction : *block) {
        if (is_retry(instruction, loop)) return {};
        if (polls(instruction) || polling_.contains(callee_of(&instruction))) {
          reads.push_back(&instruction);
        }
      }
    }
    if (reads.empty()) return {};
    const SetVector<Instruction*> deciding = find_deciding(loop, dominators);
    // What was read may come back out of a private array, or out of a call.
    const bool is_hidden = any_of(deciding, [](Instruction* step) {
      return step->mayReadFromMemory() && !polls(*step) &&
             !step->hasMetadata(LLVMContext::MD_invariant_load);
    });
    if (!is_hidden) erase_if(reads, [&](Instruction* read) { return !deciding.contains(read); });
    return reads;
  }

  DominatorTree dominators;
  LoopInfo loops;

 private:
  /// An exchange that expects what it last saw fails only because another has succeeded, so a loop
  /// that ends with its success waits for nobody.
  [[nodiscard]] bool is_retry(Instruction& instruction, const Loop& loop) const {
    auto* exchange = dyn_cast<AtomicCmpXchgInst>(&instruction);
    if (!exchange || !was_read(exchange->getCompareOperand())) return false;
    return any_of(exchange->users(), [&](User* success) {
      return any_of(success->users(), [&](User* user) {
        const auto* branch = dyn_cast<BranchInst>(user);
        return branch && !loop.contains(branch->getSuccessor(0)) &&
               runs_every_round(branch->getParent(), loop, dominators);
      });
    });
  }

  FunctionSet polling_;
};

bool needs_other_lanes(Instruction& instruction) {
  const auto primitive = called_primitive(&instruction);
  return primitive && (is_cross_lane(*primitive) || primitive == Primitive::threadgroup_barrier);
}

/// The atomic write after a loop to the variable that the loop waits for, if all lanes come to it.
Instruction* find_release(const Loop& loop, const Waiting& waiting) {
  const SmallVector<Instruction*> reads = waiting.awaited_reads(loop);
  const auto releases = [&](Instruction& write) {
    return write.isAtomic() && !isa<LoadInst, FenceInst>(write) && !is_contained(reads, &write) &&
           any_of(reads, [&](Instruction* read) {
             const Use* address = address_of(*read);
             return address && address->get() == address_of(write)->get();
           });
  };
  if (reads.empty() ||
      any_of(loop.blocks(), [&](BasicBlock* block) { return any_of(*block, releases); })) {
    return nullptr;
  }
  Function& function = *loop.getHeader()->getParent();
  const PostDominatorTree post_dominators(function);
  const FunctionSet cooperating = functions_reaching(*function.getParent(), needs_other_lanes);
  for (const DomTreeNode* node = post_dominators[loop.getHeader()];
       node && node->getBlock() && waiting.dominators.dominates(loop.getHeader(), node->getBlock());
       node = node->getIDom()) {
    const auto release = find_if(*node->getBlock(), releases);
    if (release == node->getBlock()->end()) continue;
    const auto held = reachable_before(loop.getHeader()->front(),
                                       [&](const Instruction& at) { return &at == &*release; });
    const bool is_alone = none_of(held, [&](Instruction* at) {
      return needs_other_lanes(*at) || cooperating.contains(callee_of(at));
    });
    const bool is_beside = waiting.loops.getLoopFor(node->getBlock()) == loop.getParentLoop();
    return is_alone && is_beside ? &*release : nullptr;
  }
  return nullptr;
}

/// Sends the lanes that have released the lock to the same latch as those that try again.
void extend_loop(const Loop& loop, Instruction& release) {
  BasicBlock* header = loop.getHeader();
  Function& function = *header->getParent();
  SmallVector<BasicBlock*> latches;
  loop.getLoopLatches(latches);
  for (PHINode& phi : make_early_inc_range(header->phis())) DemotePHIToStack(&phi);
  BasicBlock* released = release.getParent();
  BasicBlock* rest = released->splitBasicBlock(release.getNextNode());

  IRBuilder<> builder(BasicBlock::Create(function.getContext(), "", &function, rest));
  PHINode* is_done = builder.CreatePHI(builder.getInt1Ty(), latches.size() + 1);
  builder.CreateCondBr(is_done, rest, header);
  for (BasicBlock* latch : latches) {
    latch->getTerminator()->replaceSuccessorWith(header, is_done->getParent());
  }
  released->getTerminator()->setSuccessor(0, is_done->getParent());
  for (BasicBlock* from : predecessors(is_done->getParent())) {
    is_done->addIncoming(builder.getInt1(from == released), from);
  }
  const DominatorTree dominators(function);
  for (Instruction* value : collect(function)) {
    if (!all_of(value->uses(), [&](const Use& use) { return dominators.dominates(value, use); })) {
      DemoteRegToStack(*value);
    }
  }
}

bool extend_one_loop(Function& function) {
  const Waiting waiting(function);
  const SmallVector<Loop*, 4> loops = waiting.loops.getLoopsInPreorder();
  for (const Loop* loop : reverse(loops)) {
    if (Instruction* release = find_release(*loop, waiting)) {
      extend_loop(*loop, *release);
      return true;
    }
  }
  return false;
}

}  // namespace

void keep_locks_in_loops(Compilation& compilation) {
  for (Function* function : functions_reaching(compilation.module(), polls)) {
    for (std::size_t left = function->size(); left > 0 && extend_one_loop(*function); --left) {
      compilation.optimizer.run(*function, "mem2reg");
    }
  }
}

SmallVector<Instruction*> find_spinning_loads(Function& function) {
  if (none_of(instructions(function), polls)) return {};
  const Waiting waiting(function);
  SmallVector<Instruction*> loads;
  for (const Loop* loop : waiting.loops.getLoopsInPreorder()) {
    const auto advances = [&](Instruction* step) {
      return (step->mayReadFromMemory() && !polls(*step) &&
              !loop->hasLoopInvariantOperands(step)) ||
             (isa<BinaryOperator, GetElementPtrInst>(step) && !step->getType()->isIntegerTy(1) &&
              any_of(step->operands(), [&](Value* operand) {
                return isa<PHINode>(operand) && !loop->isLoopInvariant(operand) &&
                       !was_read(operand);
              }));
    };
    const auto writes = [](BasicBlock* block) {
      return any_of(*block, IsaPred<StoreInst, AtomicRMWInst, AtomicCmpXchgInst>);
    };
    if (any_of(loop->blocks(), writes) ||
        any_of(find_deciding(*loop, waiting.dominators), advances))
      continue;
    copy_if(waiting.awaited_reads(*loop), std::back_inserter(loads), IsaPred<LoadInst>);
  }
  return loads;
}

void yield_in_waiting_loops(Compilation& compilation) {
  for (Function* function : functions_reaching(compilation.module(), polls)) {
    const Waiting waiting(*function);
    for (const Loop* loop : waiting.loops.getLoopsInPreorder()) {
      if (waiting.awaited_reads(*loop).empty()) continue;
      IRBuilder<> builder(&*loop->getHeader()->getFirstInsertionPt());
      create_primitive_call(builder, Primitive::yield, builder.getVoidTy(), {});
    }
  }
}

}  // namespace ingot::compiler
