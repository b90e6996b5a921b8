// Which variable or argument a pointer derives from, across the calls between a kernel's functions.
#pragma once

#include <llvm/ADT/DenseMap.h>
#include <llvm/IR/Value.h>

#include <deque>

namespace ingot::compiler {

/// The pointers that one is made from by indexing, choosing or casting, which includes a detour
/// through integers, as in `(T*)(((ulong)p + 15) & ~15)`. Empty for any other.
llvm::SmallVector<llvm::Value*, 2> pointer_sources(llvm::Value* pointer);

/// Where that ends, within one function.
llvm::SmallVector<llvm::Value*, 2> roots_of(llvm::Value* pointer);

/// Follows every pointer that derives from this one. Where one is lost from sight, `is_writable`
/// decides, which is what its declared type says.
bool is_written_through(llvm::Value& pointer, bool is_writable);

/// The answers are remembered, so they hold until the IR's pointers change.
class Origins {
 public:
  struct Objects {
    /// Parameters of the kernel, locals and globals. Null points to nothing, and is not listed.
    llvm::SmallVector<llvm::Value*, 2> known;
    /// The pointer may also have come from memory or from an integer.
    bool has_unknown = false;
    bool has_null = false;

    /// Whether the pointer is known to point to no other kind of object.
    [[nodiscard]] bool are_all(llvm::function_ref<bool(const llvm::Value*)> kind) const;
  };

  const Objects& of(llvm::Value* pointer);

 private:
  llvm::DenseMap<const llvm::Value*, const Objects*> found_;
  std::deque<Objects> answers_;
};

}  // namespace ingot::compiler
