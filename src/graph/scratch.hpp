#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "graph/trace.hpp"

namespace ingot::detail {

/// One block for the intermediates that are not outputs. Those whose lives do not overlap share
/// bytes.
struct ScratchLayout {
  std::vector<std::optional<std::size_t>> offsets;  ///< By the number of a storage.
  std::size_t bytes = 0;
};

ScratchLayout lay_out_scratch(const Trace& trace);

}  // namespace ingot::detail
