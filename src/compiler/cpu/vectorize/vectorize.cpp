// Control flow. The emitter walks the control tree. An edge hands its lanes and its phi values to
// the target through variables, and a block runs once all that can reach it have had their turn.
// Uniform branches stay branches.
//
// Lanes that could diverge mostly do not. So code under a divergent condition is emitted twice: for
// when all lanes enter, with no masks at all, and for when only some do.
#include "compiler/cpu/vectorize/vectorize.hpp"

#include <llvm/IR/MDBuilder.h>

#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/cpu/vectorize/calls.hpp"
#include "compiler/cpu/vectorize/operations.hpp"
#include "compiler/cpu/vectorize/single_lanes.hpp"
#include "compiler/passes/early_exits.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

using Node = ControlTree::Node;

/// Each level of nesting adds a masked copy of what lies below it. These bound the growth.
constexpr unsigned kFreeVersionDepth = 2;
constexpr unsigned kMaxVersionDepth = 6;
constexpr std::size_t kMaxDeepVersionSize = 600;

/// In instructions. Code generation takes about a second for every 6,000.
constexpr unsigned kSizeBudget = 30'000;

class ControlEmitter {
 public:
  explicit ControlEmitter(Lanes& lanes)
      : lanes_(lanes),
        builder_(lanes.builder),
        analysis_(lanes.analysis),
        tree_(analysis_.tree()) {}

  void emit_function(Mask mask) {
    const Node& root = tree_.node(tree_.blocks().front());
    if (mask.full()) return emit(root, mask);
    enter_with_some(root, mask.bits, /*may_be_all=*/true);
  }

 private:
  struct OpenLoop {
    BasicBlock* top;
    BasicBlock* after;
  };

  struct Weight {
    std::size_t instructions = 0;
    bool depends_on_mask = false;
  };

  void emit(const Node& node, Mask mask) {
    for (const Node* child : node.children) {
      if (!is_emitted_at_edge(*child)) clear_entry(*child->block);
    }
    if (node.loop) {
      emit_loop(node, mask);
    } else {
      emit_block(node, mask);
    }
    for (const Node* child : node.children) {
      if (!is_emitted_at_edge(*child)) enter(*child, mask);
    }
  }

  /// A node with one way in, which has no lanes to wait for.
  [[nodiscard]] bool is_emitted_at_edge(const Node& node) const {
    if (node.loop || is_early_exit(*node.block)) return true;
    return node.parent && !node.parent->loop && !analysis_.diverges(*node.parent) &&
           node.block->getSinglePredecessor() == node.parent->block;
  }

  void enter(const Node& node, Mask parent) {
    if (tree_.always_follows_parent(node)) return emit(node, parent);
    Value* arrived = builder_.CreateLoad(lanes_.mask_type(), arrivals(*node.block));
    if (analysis_.is_partial(node)) {
      return enter_with_some(node, arrived, parent.full() && !admits_one_lane(node));
    }
    branch(builder_.CreateIsNotNull(arrived), [&] { emit(node, parent); }, [] {});
  }

  void enter_with_some(const Node& node, Value* bits, bool may_be_all) {
    const auto masked = [&] {
      branch(builder_.CreateIsNotNull(bits), [&] { emit(node, {bits}); }, [] {});
    };
    if (!may_be_all || !deserves_full_version(node)) return masked();
    branch(
        builder_.CreateICmpEQ(bits, lanes_.all_lanes().bits), [&] { emit_full_version(node); },
        masked, likely());
  }

  void emit_full_version(const Node& node) {
    ++version_depth_;
    emit(node, lanes_.all_lanes());
    --version_depth_;
  }

  /// As under `if (index == 0)`.
  [[nodiscard]] bool admits_one_lane(const Node& node) const {
    const BasicBlock* from = node.block->getSinglePredecessor();
    const auto* jump = from ? cast<BranchInst>(from->getTerminator()) : nullptr;
    const auto* test =
        jump && jump->isConditional() ? dyn_cast<ICmpInst>(jump->getCondition()) : nullptr;
    return test && test->isEquality() &&
           (test->getPredicate() == CmpInst::ICMP_EQ) == (jump->getSuccessor(0) == node.block) &&
           analysis_.is_scalar(test->getOperand(0)) && analysis_.is_uniform(test->getOperand(1));
  }

  bool deserves_full_version(const Node& node) {
    if (lanes_.economy == Economy::single_version) return false;
    const Weight weight = weigh(node);
    return weight.depends_on_mask && version_depth_ < kMaxVersionDepth &&
           (version_depth_ < kFreeVersionDepth || weight.instructions <= kMaxDeepVersionSize);
  }

  Weight weigh(const Node& node) {
    if (const auto known = weights_.find(&node); known != weights_.end()) return known->second;
    Weight weight;
    if (node.loop) {
      weight = weigh(tree_.node(node.block));
    } else {
      weight.instructions = node.block->size();
      weight.depends_on_mask = any_of(*node.block, [&](const Instruction& instruction) {
        return instruction.mayReadOrWriteMemory() && !analysis_.is_uniform(&instruction);
      });
    }
    for (const Node* child : node.children) {
      const Weight below = weigh(*child);
      weight.instructions += below.instructions;
      weight.depends_on_mask |= below.depends_on_mask;
    }
    return weights_[&node] = weight;
  }

  void emit_block(const Node& node, Mask mask) {
    lanes_.release_tables();
    for (PHINode& phi : node.block->phis()) {
      Parts values;
      for (AllocaInst* variable : variables(phi)) {
        values.push_back(builder_.CreateLoad(variable->getAllocatedType(), variable));
      }
      if (analysis_.is_scalar(&phi)) {
        lanes_.define_scalar(&phi, values.front());
      } else {
        lanes_.define(&phi, values);
      }
    }
    for (Instruction& instruction : *node.block) {
      if (isa<PHINode>(instruction) || instruction.isTerminator()) continue;
      emit_instruction(lanes_, mask, instruction);
    }
    if (auto* jump = dyn_cast<BranchInst>(node.block->getTerminator()))
      return emit_jump(node, *jump, mask);
    StepFunctions::emit_return(lanes_, *cast<ReturnInst>(node.block->getTerminator()));
  }

  void emit_jump(const Node& node, BranchInst& jump, Mask mask) {
    const auto take = [&](unsigned side, Mask lanes) {
      take_edge(node, *jump.getSuccessor(side), lanes);
    };
    if (jump.isUnconditional() || jump.getSuccessor(0) == jump.getSuccessor(1))
      return take(0, mask);
    if (!analysis_.diverges(node)) {
      return branch(
          builder_.CreateFreeze(lanes_.scalar(jump.getCondition())), [&] { take(0, mask); },
          [&] { take(1, mask); });
    }
    Value* holds = condition_bits(lanes_, jump.getCondition());
    for (const unsigned side : {0, 1}) {
      const Mask taken{
          builder_.CreateAnd(side == 0 ? holds : builder_.CreateNot(holds), mask.bits)};
      // Lanes seldom leave a loop, so what they take with them is blended only when some do.
      const BasicBlock* target = jump.getSuccessor(side);
      if (node.level && !node.level->contains(target) && !target->phis().empty()) {
        branch(builder_.CreateIsNotNull(taken.bits), [&] { take(side, taken); }, [] {});
      } else {
        take(side, taken);
      }
    }
  }

  /// Out of a divergent branch, `mask` may be empty.
  void take_edge(const Node& from, BasicBlock& to, Mask mask) {
    for (PHINode& phi : to.phis()) pass_value(phi, phi.getIncomingValueForBlock(from.block), mask);
    const Node& target = tree_.node(&to);
    if (from.level && &to == from.level->getHeader()) {
      if (!diverges(from.level)) return jump_to(open_loops_.at(from.level).top);
      builder_.CreateStore(mask.bits, arrivals(to));
      return;
    }
    if (tree_.loops().isLoopHeader(&to)) return emit(*target.parent, mask);
    if (is_early_exit(to)) {
      enter_with_some(target, mask.bits, /*may_be_all=*/true);
      return leave_uniform_loops(from, to);
    }
    if (is_emitted_at_edge(target)) return emit(target, mask);

    // A node that is not partial gets all of its parent's lanes or none, so a flag will do.
    Value* arrived = builder_.CreateLoad(lanes_.mask_type(), arrivals(to));
    const bool flag = !analysis_.is_partial(target) && !analysis_.diverges(from);
    builder_.CreateStore(flag ? lanes_.all_lanes().bits : builder_.CreateOr(arrived, mask.bits),
                         arrivals(to));
    leave_uniform_loops(from, to);
  }

  void leave_uniform_loops(const Node& from, const BasicBlock& to) {
    const Loop* left = nullptr;
    for (const Loop* loop = from.level; loop && !loop->contains(&to) && !diverges(loop);
         loop = loop->getParentLoop()) {
      left = loop;
    }
    if (left) jump_to(open_loops_.at(left).after);
  }

  void pass_value(PHINode& phi, Value* incoming, Mask mask) {
    const Parts values =
        analysis_.is_scalar(&phi) ? Parts{lanes_.scalar(incoming)} : lanes_.parts(incoming);
    for (auto [value, variable] : zip_equal(values, variables(phi))) {
      Value* merged = value;
      if (analysis_.is_join(phi.getParent())) {
        merged = lanes_.blend(mask, value, builder_.CreateLoad(value->getType(), variable));
      }
      builder_.CreateStore(merged, variable);
    }
  }

  void emit_loop(const Node& node, Mask mask) {
    const Node& header = tree_.node(node.block);
    BasicBlock* top = lanes_.create_block();
    BasicBlock* after = lanes_.create_block();
    if (!analysis_.diverges(node)) {
      open_loops_[node.loop] = {top, after};
      continue_at(top);
      emit(header, mask);
      builder_.CreateUnreachable();
      return builder_.SetInsertPoint(after);
    }

    AllocaInst* staying = arrivals(*node.block);
    const auto stayed = [&] { return builder_.CreateLoad(lanes_.mask_type(), staying); };
    Constant* none = Constant::getNullValue(lanes_.mask_type());
    builder_.CreateStore(mask.bits, staying);
    if (mask.full() && deserves_full_version(header)) {
      BasicBlock* full = lanes_.create_block();
      BasicBlock* thinned = lanes_.create_block();
      continue_at(full);
      builder_.CreateStore(none, staying);
      emit_full_version(header);
      builder_.CreateCondBr(builder_.CreateICmpEQ(stayed(), mask.bits), full, thinned, likely());
      builder_.SetInsertPoint(thinned);
      builder_.CreateCondBr(builder_.CreateIsNotNull(stayed()), top, after);
      builder_.SetInsertPoint(top);
    } else {
      continue_at(top);
    }
    const Mask active{stayed()};
    builder_.CreateStore(none, staying);
    emit(header, active);
    builder_.CreateCondBr(builder_.CreateIsNotNull(stayed()), top, after);
    builder_.SetInsertPoint(after);
  }

  [[nodiscard]] bool diverges(const Loop* loop) const {
    return analysis_.diverges(tree_.node(loop));
  }

  /// Poison tells the optimizer that the first values to arrive need no blending.
  void clear_entry(BasicBlock& block) {
    builder_.CreateStore(Constant::getNullValue(lanes_.mask_type()), arrivals(block));
    for (PHINode& phi : block.phis()) {
      for (AllocaInst* variable : variables(phi)) {
        builder_.CreateStore(PoisonValue::get(variable->getAllocatedType()), variable);
      }
    }
  }

  AllocaInst* arrivals(const BasicBlock& block) {
    AllocaInst*& variable = arrivals_[&block];
    if (!variable) variable = lanes_.create_variable(lanes_.mask_type());
    return variable;
  }

  SmallVector<AllocaInst*, 1> variables(PHINode& phi) {
    SmallVector<AllocaInst*, 1>& known = variables_[&phi];
    if (!known.empty()) return known;
    if (analysis_.is_scalar(&phi)) return known = {lanes_.create_variable(phi.getType())};
    for (Type* leaf : leaves_of(phi.getType())) {
      known.push_back(lanes_.create_variable(lanes_.vector_type(leaf)));
    }
    return known;
  }

  MDNode* likely() { return MDBuilder(builder_.getContext()).createBranchWeights(8, 1); }

  void branch(Value* condition, function_ref<void()> then, function_ref<void()> otherwise,
              MDNode* weights = nullptr) {
    const std::array starts = {lanes_.create_block(), lanes_.create_block()};
    BasicBlock* after = lanes_.create_block();
    builder_.CreateCondBr(condition, starts[0], starts[1], weights);
    for (const auto [start, side] : zip(starts, std::array{then, otherwise})) {
      builder_.SetInsertPoint(start);
      side();
      builder_.CreateBr(after);
    }
    builder_.SetInsertPoint(after);
  }

  void continue_at(BasicBlock* block) {
    builder_.CreateBr(block);
    builder_.SetInsertPoint(block);
  }

  /// What is emitted next is unreachable.
  void jump_to(BasicBlock* block) {
    builder_.CreateBr(block);
    builder_.SetInsertPoint(lanes_.create_block());
  }

  Lanes& lanes_;
  IRBuilder<>& builder_;
  const LaneAnalysis& analysis_;
  const ControlTree& tree_;
  DenseMap<const BasicBlock*, AllocaInst*> arrivals_;
  DenseMap<const PHINode*, SmallVector<AllocaInst*, 1>> variables_;
  DenseMap<const Loop*, OpenLoop> open_loops_;
  DenseMap<const Node*, Weight> weights_;
  unsigned version_depth_ = 0;
};

void build_step(Function& thread, Lanes&& lanes, bool is_always_full) {
  // The entry block keeps only variables, so that a barrier can resume past everything else.
  BasicBlock* start = lanes.create_block();
  lanes.builder.CreateBr(start);
  lanes.builder.SetInsertPoint(start);
  lanes.steps.receive(lanes, thread);

  Mask mask = lanes.all_lanes();
  if (!is_always_full) {
    mask = {lanes.builder.CreateTrunc(argument_of(lanes.step(), StepArgument::mask),
                                      lanes.mask_type())};
  }
  ControlEmitter(lanes).emit_function(mask);
  lanes.builder.CreateRet(lanes.builder.getInt32(kFinished));
}

}  // namespace

void vectorize(Compilation& compilation) {
  Module& module = compilation.module();
  const Optimizer& machine = compilation.machine();
  const LaneLayout layout = lane_layout_of(compilation);
  const VectorUnit unit = describe_vector_unit(machine);
  const SmallVector<Function*> threads = defined_functions(module);
  const KernelLanes shapes = analyse_vectors(compilation);
  const StepFunctions steps(module, shapes, layout.width);
  for (Function* thread : threads) {
    const LaneAnalysis analysis = shapes.analyse(*thread);
    Function& step = steps.of(*thread);
    // Emitting takes little time beside compiling what was emitted, so the size is found by trying.
    for (const Economy economy :
         {Economy::none, Economy::shared_accesses, Economy::single_version}) {
      step.deleteBody();
      build_step(*thread, Lanes(*thread, steps, analysis, unit, economy),
                 layout.always_full && shapes.has_all_lanes(*thread));
      if (step.getInstructionCount() <= kSizeBudget) break;
    }
    step.setLinkage(thread->getLinkage());
    step.takeName(thread);
  }
  compilation.kernel.function = &steps.of(*compilation.kernel.function);
  for (Function* thread : threads) thread->dropAllReferences();
  for (Function* thread : threads) thread->eraseFromParent();
  machine.adopt(module);
  machine.run(module, "function(unreachableblockelim,mem2reg,instsimplify,adce,lcssa)");
}

}  // namespace ingot::compiler
