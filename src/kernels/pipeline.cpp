#include "kernels/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "sanitizer/checked_kernel.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
Pipeline::Pipeline(DeviceState& device, const protocol::Program& program, bool with_inline_slots)
    : bindings(program.bindings),
      is_checked(!program.checks.empty()),
      argument_block_bytes(program.argument_block_bytes),
      ranges_offset(program.ranges_offset),
      writable_buffers(program.writable_buffers()),
      static_threadgroup_bytes(program.static_threadgroup_bytes),
      max_threads(program.max_threads),
      largest_threadgroup(program.largest_threadgroup),
      has_inline_slots(with_inline_slots),
      device_(device),
      kernel_(std::make_unique<LoadedKernel>()) {
  if (argument_block_bytes > backend::kMaxArgumentBlockBytes) {
    fail(ErrorKind::limit_exceeded,
         "a kernel's textures and tensors take {} bytes to describe, but only {} fit: put some of "
         "the textures in an argument buffer",
         argument_block_bytes, backend::kMaxArgumentBlockBytes);
  }
  if (is_checked) {
    auto code = std::make_unique<sanitizer::CheckedKernel>(program);
    checked_writes.resize(bindings.size());
    for (const protocol::CheckedVariable& variable : code->checks().variables) {
      if (variable.binding) checked_writes.at(*variable.binding) = variable.usage.writes();
    }
    kernel_->code = std::move(code);
  } else {
    kernel_->code = device.backend().load(program);
  }
  max_threads = std::min(max_threads, kernel_->code->max_threads());
}

Pipeline::~Pipeline() { device_.retire(std::move(kernel_)); }

}  // namespace ingot::detail
