// Numbers that one pass leaves in the IR for a later one. One that was never set is 0.
#pragma once

#include <llvm/IR/Constants.h>
#include <llvm/IR/Module.h>

namespace ingot::compiler {

inline void set_fact(llvm::Module& module, llvm::StringRef name, std::uint32_t value) {
  module.setModuleFlag(llvm::Module::Max, name, value);
}

inline std::uint32_t fact(const llvm::Module& module, llvm::StringRef name) {
  const auto* value = llvm::mdconst::extract_or_null<llvm::ConstantInt>(module.getModuleFlag(name));
  return value ? value->getZExtValue() : 0;
}

inline void set_fact(llvm::Function& function, llvm::StringRef name, std::uint64_t value) {
  function.addFnAttr(name, std::to_string(value));
}

inline std::uint64_t fact(const llvm::Function& function, llvm::StringRef name) {
  return function.getFnAttributeAsParsedInteger(name);
}

}  // namespace ingot::compiler
