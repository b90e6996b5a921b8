#pragma once

#include <llvm/ADT/DenseSet.h>
#include <llvm/ADT/MapVector.h>

#include "compiler/sanitize/sites.hpp"

namespace ingot::compiler {

/// Moves the names of locals and globals from debug information onto them.
void remember_names(llvm::Module& module);

/// Of a local or a global.
std::uint64_t size_of(const llvm::Value& object);

/// The arguments, locals and globals of a kernel, as the sanitizer numbers them.
///
/// A local or a constant stays the code's own while every access to it can be traced. Otherwise it
/// has *escaped*, and like any other variable it is reached through tagged pointers. Passing it to
/// a function that stays a call is one way to escape.
class Variables {
 public:
  Variables(KernelModule& kernel, protocol::Checks& checks, std::uint32_t unwritten_buffers)
      : kernel_(kernel), checks_(checks), unwritten_buffers_(unwritten_buffers) {}

  void find_escapes();

  /// The object that a pointer derives from, or null if that is not known. Locals of one size stand
  /// for each other while they are the code's own.
  llvm::Value* origin_of(llvm::Value* pointer);
  [[nodiscard]] bool is_own(const llvm::Value* origin) const;
  [[nodiscard]] bool may_be_unwritten(const llvm::Value* origin) const {
    const protocol::Binding* binding = origin ? kernel_.binding_of(origin) : nullptr;
    return binding && (binding->overlap_bit() & unwritten_buffers_) != 0;
  }
  /// Whether an access needs no check, since it lies at a fixed place in the code's own memory.
  bool is_safe(const llvm::Use& address);

  /// `kAnyVariable` for null.
  std::int32_t number_of(llvm::Value* origin);
  /// A variable that stands for an array inside another.
  std::int32_t add_part(llvm::Value* pointer, llvm::StringRef path, std::uint64_t size);

  /// Records what each variable is used for. `addresses` are those of all accesses.
  void note_usage(llvm::ArrayRef<llvm::Use*> addresses);
  const protocol::CheckedVariable& operator[](std::int32_t number) const {
    return checks_.variables[number];
  }

  /// Loads a field of a variable's `Window` at the start of a function.
  static llvm::Value* window_field(llvm::Function& function, std::int32_t number, std::size_t field,
                                   llvm::Type* type);
  /// Replaces every variable that is not the code's own with a tagged pointer.
  void tag_pointers(Sites& sites);

 private:
  using Roots = llvm::SmallVector<llvm::Value*, 2>;

  const Roots& roots_of(llvm::Value* pointer);
  [[nodiscard]] KernelVariable describe(const llvm::Value& object) const;

  KernelModule& kernel_;
  protocol::Checks& checks_;
  std::uint32_t unwritten_buffers_;
  llvm::DenseMap<llvm::Value*, Roots> roots_;
  llvm::DenseSet<const llvm::Value*> escaped_;
  llvm::MapVector<llvm::Value*, std::int32_t> numbers_;
};

}  // namespace ingot::compiler
