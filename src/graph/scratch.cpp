#include "graph/scratch.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <set>

#include "support/arithmetic.hpp"

namespace ingot::detail {
namespace {

/// As an allocation of its own would have.
constexpr std::size_t kAlignment = 256;

/// Hands out ranges of a block without end, each from the smallest gap that holds it.
class Gaps {
 public:
  Gaps() { add(0, std::numeric_limits<std::size_t>::max()); }

  std::size_t take(std::size_t bytes) {
    const auto [size, start] = *by_size_.lower_bound({bytes, 0});
    remove(by_start_.find(start));
    if (size > bytes) add(start + bytes, size - bytes);
    return start;
  }

  void give_back(std::size_t start, std::size_t bytes) {
    if (const auto next = by_start_.find(start + bytes); next != by_start_.end()) {
      bytes += remove(next);
    }
    if (auto before = by_start_.lower_bound(start); before != by_start_.begin()) {
      if (--before; before->first + before->second == start) {
        start = before->first;
        bytes += remove(before);
      }
    }
    add(start, bytes);
  }

 private:
  using Sizes = std::map<std::size_t, std::size_t>;

  void add(std::size_t start, std::size_t bytes) {
    by_start_[start] = bytes;
    by_size_.emplace(bytes, start);
  }

  std::size_t remove(Sizes::iterator gap) {
    const auto [start, bytes] = *gap;
    by_size_.erase({bytes, start});
    by_start_.erase(gap);
    return bytes;
  }

  Sizes by_start_;
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
};

std::size_t room_for(const Storage& storage) {
  return round_up(std::max<std::size_t>(storage.size, 1), kAlignment);
}

}  // namespace

ScratchLayout lay_out_scratch(const Trace& trace) {
  std::unordered_map<const Storage*, const TracedStep*> final_use(trace.steps.size());
  for (const TracedStep& step : trace.steps) {
    for (const Operand& operand : operands_of(step)) {
      if (trace.is_intermediate(operand.storage)) final_use[operand.storage] = &step;
    }
  }
  for (const Array& output : trace.outputs) final_use.erase(storage_of(output));

  ScratchLayout layout;
  layout.offsets.reserve(final_use.size());
  Gaps gaps;
  for (const TracedStep& step : trace.steps) {
    std::vector<Operand> operands = operands_of(step);
    std::erase_if(operands, [&](const Operand& one) { return !final_use.contains(one.storage); });
    for (const Operand& operand : operands) {
      if (layout.offsets.contains(operand.storage)) continue;
      const std::size_t bytes = room_for(*operand.storage);
      const std::size_t start = gaps.take(bytes);
      layout.offsets[operand.storage] = start;
      layout.bytes = std::max(layout.bytes, start + bytes);
    }
    for (const Operand& operand : operands) {
      // A step may name one storage twice.
      if (const TracedStep*& last = final_use[operand.storage]; last == &step) {
        gaps.give_back(layout.offsets[operand.storage], room_for(*operand.storage));
        last = nullptr;
      }
    }
  }
  return layout;
}

}  // namespace ingot::detail
