#include "graph/scratch.hpp"

#include <algorithm>
#include <map>

#include "support/arithmetic.hpp"

namespace ingot::detail {
namespace {

/// As an allocation of its own would have.
constexpr std::size_t kAlignment = 256;

/// Where each range starts and ends.
using Ranges = std::map<std::size_t, std::size_t>;

std::size_t first_gap(const Ranges& taken, std::size_t bytes) {
  std::size_t start = 0;
  for (const auto& [begin, end] : taken) {
    if (begin - start >= bytes) break;
    start = end;
  }
  return start;
}

}  // namespace

ScratchLayout lay_out_scratch(const Trace& trace) {
  std::unordered_map<const Storage*, const TracedStep*> final_use;
  for (const TracedStep& step : trace.steps) {
    for (const Operand& operand : operands_of(step)) {
      if (trace.is_intermediate(operand.storage)) final_use[operand.storage] = &step;
    }
  }
  for (const Array& output : trace.outputs) final_use.erase(storage_of(output));

  ScratchLayout layout;
  Ranges taken;
  for (const TracedStep& step : trace.steps) {
    std::vector<Operand> operands = operands_of(step);
    std::erase_if(operands, [&](const Operand& one) { return !final_use.contains(one.storage); });
    for (const Operand& operand : operands) {
      if (layout.offsets.contains(operand.storage)) continue;
      const std::size_t bytes =
          round_up(std::max<std::size_t>(operand.storage->size, 1), kAlignment);
      const std::size_t start = first_gap(taken, bytes);
      taken[start] = start + bytes;
      layout.offsets[operand.storage] = start;
      layout.bytes = std::max(layout.bytes, start + bytes);
    }
    for (const Operand& operand : operands) {
      if (final_use[operand.storage] == &step) taken.erase(layout.offsets[operand.storage]);
    }
  }
  return layout;
}

}  // namespace ingot::detail
