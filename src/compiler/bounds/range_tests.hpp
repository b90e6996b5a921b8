// The tests that admit a group of accesses to the code without guards.
#pragma once

#include <llvm/ADT/MapVector.h>

#include "compiler/bounds/bounds.hpp"

namespace ingot::compiler {

/// An address as `base + index * scale + offset`, with an unsigned index of at most 32 bits.
/// Comparing that with a limit takes one instruction, where a 64-bit address takes four.
struct IndexedAddress {
  llvm::Value* base;
  llvm::Value* index = nullptr;  ///< If there is none, the base is the whole address.
  std::uint64_t scale = 0;
  std::int64_t offset = 0;

  /// Otherwise the test may fail for an address that lies inside.
  [[nodiscard]] bool has_exact_test() const;

  static IndexedAddress of(llvm::Value* pointer, const llvm::DataLayout& layout);
};

/// Accesses at constant distances from the first of them.
struct AccessGroup {
  IndexedAddress address;
  Bounds bounds;
  llvm::SmallVector<std::pair<MemoryAccess, std::int64_t>> members;
  /// If set, this was computed before their loop, and stands for their test.
  llvm::Value* loop_test = nullptr;

  /// Takes the access in, if it has the same bounds and its distance is known and short.
  bool join(const MemoryAccess& access, const Bounds& own,
            const std::optional<llvm::APInt>& distance);
};

class RangeTests {
 public:
  /// An index that passes can grow by `headroom` without wrapping.
  explicit RangeTests(llvm::IRBuilderBase& builder, std::uint32_t headroom = 0)
      : builder_(builder), headroom_(headroom) {}

  void require(const AccessGroup& group);
  /// That `span` bytes from the address on lie inside.
  void require_inside(const IndexedAddress& address, std::int64_t span, const Bounds& bounds);
  /// That the group keeps its alignment when it moves by this much.
  void require_aligned_step(const AccessGroup& group, llvm::Value* step);
  llvm::Value* all_pass();

 private:
  void require_inside(const AccessGroup& group);
  void require_aligned(const AccessGroup& group);
  void require_multiple(llvm::Value* number, llvm::Align of);

  llvm::IRBuilderBase& builder_;
  std::uint32_t headroom_;
  llvm::SmallVector<llvm::Value*> conditions_;
  /// Buffers that are indexed alike share one comparison, with the least of their limits.
  llvm::SmallMapVector<llvm::Value*, llvm::Value*, 4> limits_;
  llvm::Value* stray_bits_ = nullptr;
};

}  // namespace ingot::compiler
