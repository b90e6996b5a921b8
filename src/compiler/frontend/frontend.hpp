// MSL in; reflection and device-independent IR out. Nothing outside this folder sees Clang.
#pragma once

#include <optional>
#include <string>

#include "compiler/frontend/standard_library.hpp"
#include "compiler/ir/kernel_module.hpp"
#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Parses the request's source, and fills in the response's diagnostics and what an `index` or
/// `reflect` request asks for. Returns the kernel of a `compile` request that had no errors.
std::optional<KernelModule> run_frontend(const protocol::Request& request,
                                         const StandardLibrary& library, llvm::LLVMContext& context,
                                         protocol::Response& response);

}  // namespace ingot::compiler
