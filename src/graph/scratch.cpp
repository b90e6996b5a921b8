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
  // Null for what lies elsewhere, and from when its room is given back.
  std::vector<const TracedStep*> final_use(trace.storage_count());
  for (const TracedStep& step : trace.steps) {
    for_each_operand(step, [&](const Storage* storage, Effect) {
      if (trace.is_intermediate(storage)) final_use[trace.number_of(storage)] = &step;
    });
  }
  for (const Array& output : trace.outputs)
    final_use[trace.number_of(storage_of(output))] = nullptr;

  ScratchLayout layout;
  layout.offsets.resize(trace.storage_count());
  Gaps gaps;
  for (const TracedStep& step : trace.steps) {
    for_each_operand(step, [&](const Storage* storage, Effect) {
      const std::size_t number = trace.number_of(storage);
      if (final_use[number] == nullptr || layout.offsets[number]) return;
      const std::size_t start = gaps.take(room_for(*storage));
      layout.offsets[number] = start;
      layout.bytes = std::max(layout.bytes, start + room_for(*storage));
    });
    for_each_operand(step, [&](const Storage* storage, Effect) {
      const std::size_t number = trace.number_of(storage);
      if (final_use[number] != &step) return;
      gaps.give_back(layout.offsets[number].value(), room_for(*storage));
      final_use[number] = nullptr;
    });
  }
  return layout;
}

}  // namespace ingot::detail
