#include "backends/metal/transfers.hpp"

#include <algorithm>
#include <array>

#include "support/arithmetic.hpp"

namespace ingot::backend::metal {
namespace {

/// A fill is a copy whose source does not advance.
constexpr const char* kSource = R"(
kernel void move_bytes(device uchar* to, device const uchar* from, constant ulong2& count_and_step,
                       uint first [[thread_position_in_grid]], uint threads [[threads_per_grid]]) {
  for (ulong i = first; i < count_and_step.x; i += threads) to[i] = from[i * count_and_step.y];
}
)";

}  // namespace

void Transfers::copy(Id compute_encoder, Place to, Place from, std::size_t bytes) {
  encoder::set_buffer(compute_encoder, from.buffer, from.offset, 1);
  dispatch(compute_encoder, to, 1, bytes);
}

void Transfers::fill(Id compute_encoder, Place to, std::byte value, std::size_t bytes) {
  encoder::set_bytes(compute_encoder, &value, 1, 1);
  dispatch(compute_encoder, to, 0, bytes);
}

void Transfers::dispatch(Id compute_encoder, Place to, std::uint64_t source_step,
                         std::size_t bytes) {
  constexpr Count kThreads = 256;
  constexpr Count kMostThreadgroups = 4096;
  const Object& pipeline =
      pipeline_.get([&] { return compiler_.build({.text = kSource, .kernel = "move_bytes"}); });
  const std::array<std::uint64_t, 2> count_and_step = {bytes, source_step};
  encoder::set_pipeline(compute_encoder, pipeline);
  encoder::set_buffer(compute_encoder, to.buffer, to.offset, 0);
  encoder::set_bytes(compute_encoder, count_and_step.data(), sizeof count_and_step, 2);
  const Count threadgroups =
      std::min(detail::divide_rounding_up(Count{bytes}, kThreads), kMostThreadgroups);
  encoder::dispatch_threadgroups(compute_encoder, {threadgroups, 1, 1}, {kThreads, 1, 1});
}

}  // namespace ingot::backend::metal
