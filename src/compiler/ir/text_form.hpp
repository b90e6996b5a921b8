// A kernel as text. What `KernelModule` holds beside the IR is written as attributes:
//
//     define void @scale(ptr align 4 "ingot.device"="0" %x,
//                        ptr "ingot.constant"="1" dereferenceable(4) %gain) "ingot.kernel"="scale"
//
// A parameter with no such attribute is a device buffer, whose index is its position.
#pragma once

#include <llvm/Support/MemoryBufferRef.h>

#include "compiler/ir/kernel_module.hpp"

namespace ingot::compiler {

/// Adds those attributes to a kernel from the front end.
void annotate_kernel(KernelModule& kernel);

/// Throws `Failure` if the text is not valid IR.
std::unique_ptr<llvm::Module> parse_module(llvm::MemoryBufferRef text, llvm::LLVMContext& context);

/// The kernel is the function with the attribute, or else the last one that has a body.
KernelModule parse_kernel(llvm::MemoryBufferRef text, llvm::LLVMContext& context);

std::string print_module(const llvm::Module& module);

}  // namespace ingot::compiler
