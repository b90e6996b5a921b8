#include "compiler/ir/entry_name.hpp"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/RuntimeLibcalls.h>

namespace ingot::compiler {
using namespace llvm;
namespace {

/// Generated code calls some of these, and would reach the kernel instead.
bool is_reserved(StringRef name, const Module& module) {
  if (name.empty() || isDigit(name.front()) || name == "_" || name.starts_with("__") ||
      is_contained<StringRef>({"WARP_SZ", "function_name", "inlined_at", "A7"}, name)) {
    return true;
  }
  const GlobalValue* other = module.getNamedValue(name);
  return (other && other->isDeclaration()) ||
         (!module.getTargetTriple().isNVPTX() &&
          !RTLIB::RuntimeLibcallsInfo::lookupLibcallImplName(name).empty());
}

}  // namespace

void name_entry(KernelModule& kernel) {
  std::string name;
  for (const char character : kernel.name) {
    name += isAlnum(character) || character == '_' ? std::string(1, character)
                                                   : "_" + toHex(StringRef(&character, 1));
  }
  if (is_reserved(name, *kernel.module)) name.insert(0, "kernel_");
  if (GlobalValue* other = kernel.module->getNamedValue(name)) other->setName(name + "_");
  kernel.function->setName(name);
}

}  // namespace ingot::compiler
