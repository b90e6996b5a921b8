#pragma once

#include <span>

#include "protocol/debugging.hpp"

namespace ingot::debugger {

/// Replaces the operands of a SIMD-group function with its results. An inactive lane is null.
void exchange(protocol::Stop function,
              std::span<protocol::DebuggedThread* const, protocol::kSimdWidth> lanes);

}  // namespace ingot::debugger
