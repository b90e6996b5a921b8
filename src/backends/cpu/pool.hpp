#pragma once

#include <cstdint>
#include <functional>

namespace ingot::backend::cpu {

using RangeWork = std::function<void(std::uint64_t first, std::uint64_t end)>;

/// Calls `work` on parts of a range, on oneTBB's threads and the caller's, and waits for them all.
/// A part no longer than `grain` is not divided.
void share_range(std::uint64_t first, std::uint64_t end, std::uint64_t grain,
                 const RangeWork& work);

/// The same for any callable, without allocating.
template <class Work>
void share_range(std::uint64_t first, std::uint64_t end, std::uint64_t grain, const Work& work) {
  share_range(first, end, grain, RangeWork(std::cref(work)));
}

}  // namespace ingot::backend::cpu
