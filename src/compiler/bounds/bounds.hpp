// What the passes that find bounds share with those that check them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include <optional>

namespace ingot::compiler {

/// What has been proved of an access. LLVM drops such marks where it moves or merges accesses,
/// which only costs a check.
inline constexpr llvm::StringLiteral kInside = "ingot.inside";
inline constexpr llvm::StringLiteral kAligned = "ingot.aligned";

void mark_proved(llvm::Instruction& access, llvm::StringRef property);
/// For an access that stands for others.
void inherit_proofs(llvm::Instruction& access, llvm::ArrayRef<llvm::Instruction*> sources);

/// A load, store, atomic operation or `ldmatrix`.
struct MemoryAccess {
  llvm::Instruction* instruction;
  llvm::Use* address;
  std::uint64_t bytes;
  llvm::Align alignment;

  [[nodiscard]] bool writes() const {
    return !llvm::isa<llvm::LoadInst, llvm::CallInst>(instruction);
  }
  [[nodiscard]] bool is_inside() const { return instruction->hasMetadata(kInside); }
  [[nodiscard]] bool is_aligned() const {
    return alignment == llvm::Align(1) || instruction->hasMetadata(kAligned);
  }
  [[nodiscard]] bool is_safe() const { return is_inside() && is_aligned(); }
  /// Whether the bytes that lie inside can be moved without the others.
  [[nodiscard]] bool is_divisible() const;
  /// What it gives outside its bounds, where memory seems to hold zero. A compare-exchange that
  /// expects zero succeeds there, or the loop around it would never end.
  llvm::Value* create_stray_result(llvm::IRBuilderBase& builder) const;
};

std::optional<MemoryAccess> memory_access_of(llvm::Instruction& instruction);
llvm::SmallVector<MemoryAccess> memory_accesses(llvm::Function& function);

/// Both pointers have the type of the address that they bound.
struct Bounds {
  llvm::Value* begin;
  llvm::Value* end;
  /// They were looked up for a pointer that may already have left its storage. So an address
  /// outside them has to be looked up by itself.
  bool is_guess = false;
};

Bounds no_memory(llvm::Type* pointer);
Bounds all_memory(llvm::Type* pointer);

llvm::CallInst* create_bounded(llvm::IRBuilderBase& builder, llvm::Value* pointer,
                               const Bounds& bounds);
/// Nothing unless the pointer is itself such a call.
std::optional<Bounds> bounds_in(const llvm::Value* pointer);
/// Replaces each of those calls with its pointer.
void remove_bounds(llvm::Function& function);

/// Gives the bounds of any pointer. Where it is a choice among several, so are its bounds.
class BoundsTracer {
 public:
  /// Nothing if the pointer leads only to memory that needs no guard.
  std::optional<Bounds> operator()(llvm::Value* pointer);
  /// Such memory is unbounded here.
  Bounds trace(llvm::Value* pointer);

 private:
  Bounds trace_choice(llvm::Instruction& choice);

  llvm::DenseMap<const llvm::Value*, Bounds> known_;
};

/// Whether all the bytes at an address lie inside. The pointers may be vectors.
llvm::Value* create_inside_test(llvm::IRBuilderBase& builder, llvm::Value* address,
                                std::uint64_t bytes, const Bounds& bounds);

}  // namespace ingot::compiler
