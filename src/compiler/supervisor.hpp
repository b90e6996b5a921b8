// Keeps the compiler process within its limits of time, memory and stack. Clang and LLVM cannot be
// interrupted or unwound, so passing a limit answers the request and ends the process there.
#pragma once

#include <functional>
#include <string>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Runs `work` on a thread of its own, and responds with its result or with the limit that it
/// passed. `subject` says in those messages what was being compiled.
[[noreturn]] void supervise(const std::string& subject,
                            const std::function<protocol::Response()>& work);

/// Responds with `limit_exceeded` at once. Unlike a `Failure`, this may leave code that LLVM calls.
[[noreturn]] void abandon_at_limit(const std::string& message);

}  // namespace ingot::compiler
