#include "debugger/debugged_kernel.hpp"

#include <fmt/ranges.h>

#include <algorithm>

#include "debugger/choice.hpp"
#include "debugger/threadgroup.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot::debugger {

using backend::BoundArgument;

DebuggedKernel::DebuggedKernel(const protocol::Program& program,
                               const protocol::Commentary& commentary)
    : chosen_image_(program, Threadgroup::imports()),
      other_image_(program, Threadgroup::imports()),
      registration_(commentary, chosen_image_.start()),
      chosen_thread_(chosen_thread()),
      binding_count_(program.bindings.size()),
      globals_bytes_(commentary.globals_bytes) {
  if (commentary.object.empty())
    detail::fail(ErrorKind::invalid_operation, "INGOT_DEBUG needs Linux");
}

std::function<void(backend::cpu::Stopper&)> DebuggedKernel::prepare(
    const backend::Launch& launch) const {
  if (!std::ranges::equal(chosen_thread_, launch.geometry.threads, std::less()) &&
      !has_warned_.test_and_set()) {
    fmt::print(stderr,
               "ingot: warning: a launch of '{}' has {} threads, and none at ({}) to debug\n",
               chosen_image_.name(), fmt::join(launch.geometry.threads, "x"),
               fmt::join(chosen_thread_, ", "));
  }
  return [this, geometry = launch.geometry,
          arguments = std::vector(launch.arguments.begin(), launch.arguments.end())](
             backend::cpu::Stopper& stopper) {
    // No access is guarded, so a margin takes those that stray a little.
    constexpr std::size_t kMargin = protocol::kMaxThreadgroupBytes;
    constexpr std::size_t kAlignment = 16;
    const backend::cpu::Pages memory(chosen_image_.scratch_bytes() +
                                     protocol::kMaxThreadgroupBytes + 2 * kMargin);
    std::byte* next =
        memory.data() + kMargin + detail::round_up(chosen_image_.scratch_bytes(), kAlignment);
    std::vector<void*> pointers(binding_count_);
    for (const BoundArgument& argument : arguments) {
      if (argument.kind == BoundArgument::Kind::threadgroup_memory) {
        pointers[argument.position] = std::exchange(next, next + argument.size);
      } else if (argument.kind != BoundArgument::Kind::indirect) {
        pointers[argument.position] = backend::cpu::to_pointer(argument.address);
      }
    }
    Threadgroup group({geometry, pointers.data(), memory.data() + kMargin, globals_bytes_,
                       chosen_thread_, chosen_image_, other_image_});
    stopper.watch(chosen_image_.name(), [&] {
      for (std::uint64_t number = 0;
           number < backend::threadgroup_count(geometry) && !stopper.is_stopping(); ++number)
        group.run(number, stopper);
    });
  };
}

}  // namespace ingot::debugger
