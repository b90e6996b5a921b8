#include "compiler/lockstep/shared_accesses.hpp"

#include <llvm/Transforms/Utils/Cloning.h>

#include "compiler/analysis/kernel_lanes.hpp"
#include "compiler/ir/editing.hpp"
#include "compiler/ir/origins.hpp"
#include "compiler/passes/passes.hpp"

namespace ingot::compiler {
using namespace llvm;
namespace {

SmallVector<SharedAccess, 2> accesses_of(Instruction& instruction) {
  if (auto* call = dyn_cast<MemIntrinsic>(&instruction)) {
    const auto* length = dyn_cast<ConstantInt>(call->getLength());
    const std::uint64_t bytes = length ? length->getZExtValue() : 0;
    if (isa<MemSetInst>(call)) return {{call, 0, bytes, true, false}};
    return {{call, 1, bytes, false, true}, {call, 0, bytes, true, false}};
  }
  const Use* address = address_of(instruction);
  if (!address) return {};
  return {{&instruction, address->getOperandNo(), accessed_bytes(instruction),
           !isa<LoadInst>(instruction), !isa<StoreInst>(instruction)}};
}

/// Sums and their like give the same in any order, unless a thread looks at the old value.
bool commute(const Instruction& first, const Instruction& second) {
  const auto* one = dyn_cast<AtomicRMWInst>(&first);
  const auto* other = dyn_cast<AtomicRMWInst>(&second);
  return one && other && one->use_empty() && other->use_empty() &&
         one->getOperation() == other->getOperation() && one->getOperation() != AtomicRMWInst::Xchg;
}

}  // namespace

MapVector<Function*, std::vector<SharedAccess>> find_shared_accesses(
    const Compilation& compilation) {
  Origins origins;
  SmallVector<SharedAccess> all;
  DenseSet<const Value*> written;
  bool writes_anywhere = false;
  for (Function* function : defined_functions(compilation.module())) {
    for (Instruction& instruction : instructions(*function)) {
      for (SharedAccess& access : accesses_of(instruction)) {
        const Origins::Objects& objects = origins.of(instruction.getOperand(*access.operand));
        for (const Value* object : objects.known) {
          if (isa<Argument>(object) || is_threadgroup_variable(object)) {
            access.memories.push_back(memory_of(object, compilation));
          }
        }
        if (access.memories.empty() && !objects.has_unknown) continue;
        if (access.writes) written.insert_range(access.memories);
        writes_anywhere |= access.writes && objects.has_unknown;
        if (objects.has_unknown) access.memories.clear();
        all.push_back(std::move(access));
      }
    }
  }
  DenseMap<const Instruction*, SmallVector<SharedAccess, 1>> shared;
  for (SharedAccess& access : all) {
    if (writes_anywhere || access.memories.empty() ||
        any_of(access.memories, [&](const Value* memory) { return written.contains(memory); })) {
      shared[access.instruction].push_back(std::move(access));
    }
  }
  const auto reaching = [&](bool SharedAccess::* does) {
    return functions_reaching(compilation.module(), [&](Instruction& instruction) {
      return any_of(shared.lookup(&instruction), std::mem_fn(does));
    });
  };
  const FunctionSet writers = reaching(&SharedAccess::writes);
  const FunctionSet readers = reaching(&SharedAccess::reads);

  MapVector<Function*, std::vector<SharedAccess>> by_function;
  for (Function* function : defined_functions(compilation.module())) {
    for (Instruction& instruction : instructions(*function)) {
      Function* callee = callee_of(&instruction);
      if (writers.contains(callee) || readers.contains(callee)) {
        by_function[function].push_back(
            {&instruction, std::nullopt, 0, writers.contains(callee), readers.contains(callee)});
      } else if (shared.contains(&instruction)) {
        append_range(by_function[function], shared.at(&instruction));
      }
    }
  }
  return by_function;
}

Hazards::Hazards(Function& function, ArrayRef<SharedAccess> accesses,
                 const Compilation& compilation)
    : function_(function),
      accesses_(accesses),
      compilation_(compilation),
      addresses_(accesses.size()) {}

Hazards::~Hazards() {
  analysis_.reset();
  if (copy_) copy_->eraseFromParent();
}

const LaneAnalysis& Hazards::analysis() {
  if (analysis_) return *analysis_;
  copy_ = CloneFunction(&function_, copies_);
  copied_blocks_.insert_range(make_pointer_range(*copy_));
  canonicalize_control_flow(*copy_, compilation_.optimizer);
  const auto sources = [positions = geometry_shapes(compilation_.target.shape),
                        is_called = !is_kernel(function_)](const Value& value) {
    return isa<Argument>(value) && is_called ? LaneShape::varying() : positions(value);
  };
  return analysis_.emplace(*copy_, protocol::kSimdWidth, sources);
}

const LaneAddress* Hazards::address_of(unsigned access) {
  const auto& [instruction, operand, bytes, writes, reads, memories] = accesses_[access];
  if (!addresses_[access] && bytes != 0) {
    const LaneAnalysis& lanes = analysis();
    if (const auto* copy = dyn_cast_or_null<Instruction>(copies_.lookup(instruction))) {
      addresses_[access].emplace(copy->getOperand(*operand), lanes, compilation_.target.shape);
    }
  }
  return addresses_[access] ? &*addresses_[access] : nullptr;
}

bool Hazards::is_join(const BasicBlock& block) {
  const LaneAnalysis& lanes = analysis();
  // Lanes may meet in a block that the copy has gained on the way to this one.
  SmallSetVector<const BasicBlock*, 4> ways;
  if (const auto* copy = dyn_cast_or_null<BasicBlock>(copies_.lookup(&block))) ways.insert(copy);
  // NOLINTNEXTLINE(modernize-loop-convert): the set grows meanwhile.
  for (std::size_t next = 0; next < ways.size(); ++next) {
    for (const BasicBlock* from : predecessors(ways[next])) {
      if (!copied_blocks_.contains(from)) ways.insert(from);
    }
  }
  return any_of(ways, [&](const BasicBlock* way) { return lanes.is_join(way); });
}

Hazard Hazards::between(unsigned first, unsigned second, bool has_looped) {
  const SharedAccess& one = accesses_[first];
  const SharedAccess& other = accesses_[second];
  if ((!one.writes && !other.writes) || commute(*one.instruction, *other.instruction)) {
    return Hazard::none;
  }
  if (!one.memories.empty() && !other.memories.empty() &&
      none_of(one.memories, [&](const Value* own) { return is_contained(other.memories, own); })) {
    return Hazard::none;
  }
  const auto [known, is_new] = known_.try_emplace({2 * first + has_looped, second});
  if (is_new) known->second = judge(first, second, has_looped);
  return known->second;
}

Hazard Hazards::judge(unsigned first, unsigned second, bool has_looped) {
  const SharedAccess& one = accesses_[first];
  const SharedAccess& other = accesses_[second];
  const LaneAddress* address = address_of(first);
  const LaneAddress* other_address = address_of(second);
  if (!address || !other_address) return Hazard::always;
  const Collision collision =
      address->collision(one.bytes, *other_address, other.bytes, has_looped);
  if (collision == Collision::never) return Hazard::none;

  const Value* pointer = one.instruction->getOperand(*one.operand);
  const bool is_same = pointer == other.instruction->getOperand(*other.operand) &&
                       one.bytes == other.bytes && (!has_looped || collision == Collision::evident);
  const bool are_atomic = one.instruction->isAtomic() && other.instruction->isAtomic();
  // Nothing changes the order of two stores unless it can tell their distance.
  const bool are_unrelated_stores = !one.reads && !other.reads && collision == Collision::possible;
  return is_same || are_atomic || are_unrelated_stores ? Hazard::after_branches : Hazard::always;
}

}  // namespace ingot::compiler
