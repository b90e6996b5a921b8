#include <llvm/ADT/MapVector.h>
#include <llvm/Analysis/ScopedNoAliasAA.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>

#include <map>

#include "compiler/bounds/bounds.hpp"
#include "compiler/cpu/prepare/prepare.hpp"
#include "compiler/ir/editing.hpp"

namespace ingot::compiler {
using namespace llvm;
using namespace llvm::PatternMatch;
namespace {

constexpr std::size_t kMaxGroupBytes = 32;

/// An address apart from its constant offset: the base, then each index with how it is extended and
/// scaled.
using Terms = std::vector<std::tuple<const Value*, unsigned, std::int64_t>>;

/// `x[4 * i + 1]` adds its constant before the index is extended, which is safe if it cannot wrap.
void add_index(Value* index, std::int64_t scale, Terms& terms, std::int64_t& offset) {
  unsigned extension = 0;
  if (isa<ZExtInst, SExtInst>(index)) {
    extension = cast<Instruction>(index)->getOpcode();
    index = cast<Instruction>(index)->getOperand(0);
  }
  Value* rest = nullptr;
  const APInt* addend = nullptr;
  const auto pattern = [&] {
    if (extension == Instruction::ZExt)
      return match(index, m_NUWAddLike(m_Value(rest), m_APInt(addend)));
    if (extension == Instruction::SExt)
      return match(index, m_NSWAddLike(m_Value(rest), m_APInt(addend)));
    return match(index, m_AddLike(m_Value(rest), m_APInt(addend)));
  };
  while (pattern() && addend->isNonNegative()) {
    offset += scale * addend->getSExtValue();
    index = rest;
  }
  terms.emplace_back(index, extension, scale);
}

std::pair<Terms, std::int64_t> decompose(Value* pointer, const DataLayout& layout) {
  Terms terms;
  std::int64_t offset = 0;
  while (auto* element = dyn_cast<GEPOperator>(pointer)) {
    SmallMapVector<Value*, APInt, 4> indices;
    APInt fixed(64, 0);
    if (!element->collectOffset(layout, 64, indices, fixed) ||
        any_of(indices, [](const auto& term) { return !term.first->getType()->isIntegerTy(64); })) {
      break;
    }
    offset += fixed.getSExtValue();
    for (const auto& [index, scale] : indices)
      add_index(index, scale.getSExtValue(), terms, offset);
    pointer = element->getPointerOperand();
  }
  terms.emplace_back(pointer, 0, 1);
  return {terms, offset};
}

bool must_stay_ordered(const Instruction& access, const Instruction& other) {
  if (access.hasMetadata(LLVMContext::MD_invariant_load) ||
      other.hasMetadata(LLVMContext::MD_invariant_load)) {
    return false;
  }
  return (isa<LoadInst>(access) ? other.mayWriteToMemory() : other.mayReadOrWriteMemory()) &&
         ScopedNoAliasAAResult::mayAliasInScopes(access.getMetadata(LLVMContext::MD_alias_scope),
                                                 other.getMetadata(LLVMContext::MD_noalias));
}

/// Loads move up to the first of them, and stores down to the last. `members` are in address order.
void merge(ArrayRef<Instruction*> members) {
  const auto earlier = [](Instruction* left, Instruction* right) {
    return left->comesBefore(right);
  };
  const bool loads = isa<LoadInst>(members.front());
  const auto* anchor = loads ? min_element(members, earlier) : max_element(members, earlier);
  IRBuilder<> builder(*anchor);
  Type* element = getLoadStoreType(*anchor);
  const std::int64_t bytes = element->getPrimitiveSizeInBits() / 8;
  Value* address = byte_offset(builder, getLoadStorePointerOperand(*anchor),
                               -bytes * (anchor - members.begin()));
  auto* type = FixedVectorType::get(element, members.size());

  Value* row = loads ? builder.CreateAlignedLoad(type, address, Align(1))
                     : static_cast<Value*>(PoisonValue::get(type));
  for (const auto [index, member] : enumerate(members)) {
    if (loads) {
      member->replaceAllUsesWith(
          builder.CreateBitCast(builder.CreateExtractElement(row, index), member->getType()));
    } else {
      row = builder.CreateInsertElement(row, builder.CreateBitCast(member->getOperand(0), element),
                                        index);
    }
  }
  Instruction& merged =
      loads ? *cast<Instruction>(row) : *builder.CreateAlignedStore(row, address, Align(1));
  copy_aliasing(**anchor, merged);
  inherit_proofs(merged, members);
  for (Instruction* member : members) member->eraseFromParent();
}

class BlockGrouping {
 public:
  BlockGrouping(const LaneAnalysis& analysis, BasicBlock& block) : analysis_(analysis) {
    for (Instruction& instruction : block) visit(instruction);
  }

  /// Each has at least two members, at consecutive addresses.
  [[nodiscard]] SmallVector<SmallVector<Instruction*>> rows() const {
    SmallVector<SmallVector<Instruction*>> rows;
    for (const Group& group : groups_) {
      std::optional<std::int64_t> next;
      for (const auto [offset, member] : group.members) {
        if (offset != next || rows.back().size() * group.bytes == kMaxGroupBytes)
          rows.emplace_back();
        rows.back().push_back(member);
        next = offset + group.bytes;
      }
    }
    erase_if(rows, [](const auto& row) { return row.size() < 2; });
    return rows;
  }

 private:
  struct Group {
    Terms terms;
    unsigned opcode;
    std::int64_t bytes;
    std::map<std::int64_t, Instruction*> members;
  };

  /// The size of an access that leaves gaps between lanes, or 0.
  [[nodiscard]] std::int64_t spread_bytes(Instruction& access) const {
    if (!isa<LoadInst, StoreInst>(access) || access.isAtomic() || access.isVolatile()) return 0;
    const Type* type = getLoadStoreType(&access);
    const std::uint64_t bits = type->getPrimitiveSizeInBits();
    if (type->isVectorTy() || bits < 8 || bits > 64 || !isPowerOf2_64(bits)) return 0;
    const LaneShape shape = analysis_.shape(getLoadStorePointerOperand(&access));
    return shape.is_varying() || shape.span() >= shape.run * bits / 8 ? bits / 8 : 0;
  }

  void visit(Instruction& instruction) {
    if (!instruction.mayReadOrWriteMemory()) return;
    std::optional<std::size_t> joined;
    if (const std::int64_t bytes = spread_bytes(instruction)) joined = join(instruction, bytes);
    erase_if(open_, [&](std::size_t index) {
      return index != joined &&
             must_stay_ordered(*groups_[index].members.begin()->second, instruction);
    });
  }

  std::size_t join(Instruction& access, std::int64_t bytes) {
    const auto [terms, offset] =
        decompose(getLoadStorePointerOperand(&access), access.getDataLayout());
    for (const std::size_t index : open_) {
      Group& group = groups_[index];
      if (group.terms == terms && group.opcode == access.getOpcode() && group.bytes == bytes &&
          (offset - group.members.begin()->first) % bytes == 0 &&
          group.members.emplace(offset, &access).second) {
        return index;
      }
    }
    open_.push_back(groups_.size());
    groups_.push_back({terms, access.getOpcode(), bytes, {{offset, &access}}});
    return open_.back();
  }

  const LaneAnalysis& analysis_;
  std::vector<Group> groups_;
  SmallVector<std::size_t> open_;  ///< Groups that a later access can still join.
};

}  // namespace

void group_accesses(Compilation& compilation) {
  const KernelLanes lanes = analyse_vectors(compilation);
  SmallVector<SmallVector<Instruction*>> rows;
  for (Function* thread : defined_functions(compilation.module())) {
    const LaneAnalysis analysis = lanes.analyse(*thread);
    for (BasicBlock* block : analysis.tree().blocks()) {
      append_range(rows, BlockGrouping(analysis, *block).rows());
    }
  }
  for (const auto& row : rows) merge(row);
  compilation.optimizer.run(compilation.module(), "function(dce)");
}

}  // namespace ingot::compiler
