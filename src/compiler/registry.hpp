// Every pass, by name. `pipeline.cpp` has their order, and each one's header says what it is for.
#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// What becomes of a kernel without the pass.
enum class Role : std::uint8_t {
  optimization,  ///< It is slower.
  guarantee,     ///< It runs, but loses something that Ingot promises.
  lowering,      ///< There is no code for it, so the pass cannot be switched off.
};

struct Pass {
  llvm::StringLiteral name;
  Role role;
  void (*run)(Compilation&);
};

llvm::ArrayRef<Pass> all_passes();

/// Throws `Failure` for an unknown name.
const Pass& find_pass(llvm::StringRef name);

}  // namespace ingot::compiler
