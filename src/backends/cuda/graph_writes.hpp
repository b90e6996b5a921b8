#pragma once

#include <algorithm>
#include <set>
#include <utility>

#include "backends/backend.hpp"

namespace ingot::backend::cuda {

/// What the work of a graph has written so far. All work before a graph has ended when it starts,
/// so its kernels may read anything else before they wait for each other.
class GraphWrites {
 public:
  void add(const Launch& launch) {
    for (const BoundArgument& argument : launch.arguments) {
      if (argument.is_written) ranges_.insert(range_of(argument));
    }
  }

  /// For a copy, or a vendor's kernel.
  void add_unknown() { has_unknown_ = true; }

  /// `buffers` has a bit for each index.
  [[nodiscard]] bool may_reach(const Launch& launch, std::uint32_t buffers) const {
    return has_unknown_ || std::ranges::any_of(launch.arguments, [&](const BoundArgument& read) {
             return read.binding != nullptr && (read.binding->overlap_bit() & buffers) != 0 &&
                    std::ranges::any_of(ranges_, [own = range_of(read)](Range written) {
                      return own.first < written.second && written.first < own.second;
                    });
           });
  }

 private:
  using Range = std::pair<Address, Address>;

  static Range range_of(const BoundArgument& argument) {
    return {argument.address - argument.storage_below, argument.address + argument.storage_above};
  }

  std::set<Range> ranges_;
  bool has_unknown_ = false;
};

}  // namespace ingot::backend::cuda
