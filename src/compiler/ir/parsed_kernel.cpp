#include "compiler/ir/parsed_kernel.hpp"

#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>

#include "compiler/failure.hpp"

namespace ingot::compiler {

protocol::ParsedKernel pack_kernel(const KernelModule& kernel) {
  if (llvm::any_of(kernel.bindings, std::mem_fn(&protocol::Binding::is_descriptor))) return {};
  protocol::ParsedKernel parsed{"", kernel.function->getName().str(), kernel.bindings,
                                kernel.unset_constants, kernel.max_threads};
  llvm::raw_string_ostream out(parsed.bitcode);
  // Passes visit a value's uses in their order, so the code would otherwise differ.
  llvm::WriteBitcodeToFile(*kernel.module, out, /*ShouldPreserveUseListOrder=*/true);
  return parsed;
}

KernelModule unpack_kernel(const protocol::Request& request, llvm::LLVMContext& context) {
  const protocol::ParsedKernel& parsed = request.parsed;
  auto module = llvm::parseBitcodeFile({parsed.bitcode, "kernel"}, context);
  if (!module) internal_error("cannot read a parsed kernel: " + llvm::toString(module.takeError()));
  llvm::Function* function = (*module)->getFunction(parsed.symbol);
  return {.name = request.kernel,
          .module = std::move(*module),
          .function = function,
          .bindings = parsed.bindings,
          .unset_constants = parsed.unset_constants,
          .max_threads = parsed.max_threads,
          .source_line = {}};
}

}  // namespace ingot::compiler
