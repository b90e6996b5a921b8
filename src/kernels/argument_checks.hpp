#pragma once

#include <cstdint>
#include <string_view>

#include "kernels/arguments.hpp"
#include "kernels/pipeline.hpp"
#include "support/arithmetic.hpp"

namespace ingot::detail {

enum class Unbound : std::uint8_t { refused, allowed };

/// Throws, naming the kernel and the argument, unless the pipeline can be launched with these.
void check_launch(std::string_view kernel, const DeviceState& device, const Pipeline& pipeline,
                  const protocol::Geometry& geometry, const Arguments& arguments, Unbound unbound);

/// Names the kernel and the argument before the problem.
[[noreturn]] void refuse_argument(std::string_view kernel, const protocol::Argument& argument,
                                  std::string_view problem,
                                  ErrorKind kind = ErrorKind::invalid_dispatch);

/// Places the threadgroup arguments one after another, calling `place(binding, offset)` for each,
/// and returns the bytes that they take. On Metal, an unused one still counts against the limit.
template <class Place>
std::uint32_t lay_out_threadgroup_memory(const Pipeline& pipeline, const Arguments& arguments,
                                         const Place& place) {
  std::uint32_t end = 0;
  for (const protocol::Binding& binding : pipeline.bindings) {
    if (binding.argument.kind != protocol::ArgumentKind::threadgroup) continue;
    const std::uint32_t offset = round_up(end, binding.argument.alignment);
    place(binding, offset);
    end = offset + arguments.threadgroup_memory(binding.argument.index).value_or(0);
  }
  return end;
}

}  // namespace ingot::detail
