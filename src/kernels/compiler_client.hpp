#pragma once

#include "protocol/messages.hpp"

namespace ingot::detail {

/// Answers a request from the disk cache, or else in a compiler process of its own. Throws unless
/// the response's status is `ok`.
protocol::Response run_compiler(protocol::Request request);

}  // namespace ingot::detail
