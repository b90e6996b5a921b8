#pragma once

#include <cstddef>
#include <unordered_map>

#include "graph/trace.hpp"

namespace ingot::detail {

/// One block for the intermediates that are not outputs. Those whose lives do not overlap share
/// bytes.
struct ScratchLayout {
  std::unordered_map<const Storage*, std::size_t> offsets;
  std::size_t bytes = 0;
};

ScratchLayout lay_out_scratch(const Trace& trace);

}  // namespace ingot::detail
