#pragma once

#include <stdexcept>
#include <string>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Ends a request. LLVM is built without exceptions, so never throw from code that it calls.
class Failure : public std::runtime_error {
 public:
  Failure(protocol::Status status, const std::string& message)
      : std::runtime_error(message), status_(status) {}

  [[nodiscard]] protocol::Status status() const { return status_; }

 private:
  protocol::Status status_;
};

[[noreturn]] inline void internal_error(const std::string& message) {
  throw Failure(protocol::Status::internal_error, message);
}

}  // namespace ingot::compiler
