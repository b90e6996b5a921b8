#include "compiler/cpu/vectorize/segments.hpp"

#include <llvm/ADT/STLExtras.h>
#include <llvm/ADT/Sequence.h>

#include <algorithm>

namespace ingot::compiler {
using namespace llvm;
namespace {

constexpr unsigned kShortestSegment = 4;
constexpr unsigned kMaxSegments = 8;
/// Shuffles are dear across blocks of this size, while a load can put one anywhere.
constexpr unsigned kBlockBytes = 16;

}  // namespace

Places::Places(const LaneShape& shape, unsigned members, std::uint64_t element_bytes)
    : bytes_(element_bytes) {
  for (const std::uint64_t offset : shape.offsets) {
    for (const unsigned member : seq(members)) places_.push_back(offset + member * bytes_);
  }
  ordered_ = places_;
  sort(ordered_);
}

std::optional<Segments> Places::tiled() const {
  if (std::ranges::adjacent_find(ordered_) != ordered_.end()) return std::nullopt;
  const auto follows = [&](unsigned at) {
    return static_cast<std::uint64_t>(ordered_[at]) == ordered_[at - 1] + bytes_;
  };
  Segments segments;
  segments.length = 1;
  while (segments.length < ordered_.size() && follows(segments.length)) ++segments.length;
  const unsigned count = ordered_.size() / segments.length;
  if (count < 2 || count > kMaxSegments || segments.length < kShortestSegment ||
      ordered_.size() % segments.length != 0) {
    return std::nullopt;
  }
  for (const unsigned at : seq<unsigned>(ordered_.size())) {
    if (at % segments.length == 0) {
      segments.starts.push_back(ordered_[at]);
    } else if (!follows(at)) {
      return std::nullopt;
    }
    segments.elements.push_back(lower_bound(ordered_, places_[at]) - ordered_.begin());
  }
  return in_lane_order().value_or(segments);
}

std::optional<Segments> Places::odd_blocks() const {
  const auto is_odd = [](std::int64_t start) { return start % kBlockBytes != 0; };
  std::optional<Segments> blocks = in_lane_order();
  return blocks && any_of(blocks->starts, is_odd) ? blocks : std::nullopt;
}

std::optional<Segments> Places::covered() const {
  constexpr std::int64_t kFarthest = 1 << 20;
  const auto bytes = static_cast<std::int64_t>(bytes_);
  const auto is_regular = [&](std::int64_t place) {
    return place % bytes == 0 && place > -kFarthest && place < kFarthest;
  };
  Segments blocks;
  blocks.length = kBlockBytes / bytes_;
  if (blocks.length < kShortestSegment || !all_of(places_, is_regular)) return std::nullopt;
  const std::int64_t last_start = ordered_.back() + bytes - kBlockBytes;
  if (last_start < ordered_.front()) return std::nullopt;
  for (const std::int64_t place : ordered_) {
    if (blocks.starts.empty() || place >= blocks.starts.back() + kBlockBytes) {
      blocks.starts.push_back(std::min(place, last_start));
    }
  }
  if (blocks.starts.size() > kMaxSegments) return std::nullopt;
  for (const std::int64_t place : places_) {
    const auto* start =
        find_if(blocks.starts, [&](std::int64_t each) { return place < each + kBlockBytes; });
    blocks.elements.push_back((start - blocks.starts.begin()) * blocks.length +
                              (place - *start) / bytes);
  }
  return blocks;
}

/// Segments of one block each, if that leaves nothing to shuffle across blocks.
std::optional<Segments> Places::in_lane_order() const {
  Segments blocks;
  blocks.length = kBlockBytes / bytes_;
  if (blocks.length < kShortestSegment || places_.size() % blocks.length != 0) return std::nullopt;
  for (const auto [at, place] : enumerate(places_)) {
    if (at % blocks.length == 0) {
      blocks.starts.push_back(place);
    } else if (static_cast<std::uint64_t>(place) != places_[at - 1] + bytes_) {
      return std::nullopt;
    }
    blocks.elements.push_back(at);
  }
  return blocks;
}

}  // namespace ingot::compiler
