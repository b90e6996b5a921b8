#include "kernels/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "backends/cpu/perf.hpp"
#include "debugger/debugged_kernel.hpp"
#include "sanitizer/checked_kernel.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
Pipeline::Pipeline(DeviceState& device, const protocol::Program& program,
                   const protocol::Commentary& commentary, const protocol::Insight& insight,
                   bool with_inline_slots)
    : bindings(program.bindings),
      is_hosted(!program.checks.empty() || insight.is_debugged),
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
  if (insight.is_debugged) {
    kernel_->code = std::make_unique<debugger::DebuggedKernel>(program, commentary);
    for (const protocol::Binding& binding : bindings) hosted_writes.push_back(binding.written);
  } else if (is_hosted) {
    auto code = std::make_unique<sanitizer::CheckedKernel>(program);
    checks = &code->checks();
    hosted_writes.resize(bindings.size());
    for (const protocol::CheckedVariable& variable : code->checks().variables) {
      if (variable.binding) hosted_writes.at(*variable.binding) = variable.usage.writes();
    }
    kernel_->code = std::move(code);
  } else {
    kernel_->code = device.backend().load(program);
    if (insight.has_lines && device.kind == DeviceKind::cpu) {
      backend::cpu::announce_to_perf(static_cast<const backend::cpu::Image&>(*kernel_->code),
                                     commentary);
    }
  }
  max_threads = std::min(max_threads, kernel_->code->max_threads());
}

Pipeline::~Pipeline() { device_.retire(std::move(kernel_)); }

}  // namespace ingot::detail
