#pragma once

#include <llvm/Transforms/Utils/ValueMapper.h>

#include <optional>

#include "compiler/compilation.hpp"
#include "compiler/ir/calls.hpp"
#include "compiler/lockstep/lane_addresses.hpp"

namespace ingot::compiler {

/// A load, store, atomic operation, side of a copy or call that may touch threadgroup or device
/// memory which the kernel writes.
struct SharedAccess {
  llvm::Instruction* instruction;
  std::optional<unsigned> operand;  ///< Of its address; a call has none.
  std::uint64_t bytes = 0;          ///< 0 if that is not known.
  bool writes = false;
  bool reads = false;
  llvm::SmallVector<const llvm::Value*, 2> memories = {};  ///< Empty if it may be any.
};

/// By function, in layout order.
llvm::MapVector<llvm::Function*, std::vector<SharedAccess>> find_shared_accesses(
    const Compilation& compilation);

/// What two accesses by different lanes need, each level with those before it.
enum class Hazard : std::uint8_t {
  none,
  /// Lanes have to meet again after a branch that lies between the two. In straight code the second
  /// follows the first anyway: both are stores or atomics, or they have one address.
  after_branches,
  always,
};

/// The hazards between the accesses of one function.
class Hazards {
 public:
  Hazards(llvm::Function& function, llvm::ArrayRef<SharedAccess> accesses,
          const Compilation& compilation);
  Hazards(const Hazards&) = delete;
  Hazards& operator=(const Hazards&) = delete;
  ~Hazards();

  Hazard between(unsigned first, unsigned second, bool has_looped);
  /// Whether lanes may enter a block by different edges or at different times.
  bool is_join(const llvm::BasicBlock& block);

 private:
  const LaneAnalysis& analysis();
  const LaneAddress* address_of(unsigned access);
  Hazard judge(unsigned first, unsigned second, bool has_looped);

  llvm::Function& function_;
  llvm::ArrayRef<SharedAccess> accesses_;
  const Compilation& compilation_;
  /// The analysis needs canonical control flow, which would hinder the optimizer, so it gets a
  /// copy.
  llvm::Function* copy_ = nullptr;
  llvm::ValueToValueMapTy copies_;
  llvm::DenseSet<const llvm::Value*> copied_blocks_;
  std::optional<LaneAnalysis> analysis_;
  std::vector<std::optional<LaneAddress>> addresses_;
  llvm::DenseMap<std::pair<unsigned, unsigned>, Hazard> known_;
};

}  // namespace ingot::compiler
