#include "kernels/pipeline.hpp"

#include <algorithm>
#include <utility>

#include "sanitizer/checked_kernel.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

bool is_threadgroup(const protocol::Binding& binding) {
  return binding.argument.kind == protocol::ArgumentKind::threadgroup;
}

bool is_used_buffer(const protocol::Binding& binding) {
  return binding.used && !is_threadgroup(binding);
}

std::vector<protocol::Binding> select(const protocol::Program& program,
                                      bool (*wanted)(const protocol::Binding&)) {
  std::vector<protocol::Binding> selected;
  for (const protocol::Binding& binding : program.bindings) {
    if (!wanted(binding)) continue;
    const protocol::Argument& argument = binding.argument;
    if (argument.index < 0 || std::cmp_greater_equal(argument.index, protocol::kBufferSlots) ||
        selected.size() == protocol::kBufferSlots) {
      fail(ErrorKind::limit_exceeded, "argument '{}' has index {}, but Metal has only {} slots",
           argument.name, argument.index, protocol::kBufferSlots);
    }
    selected.push_back(binding);
  }
  return selected;
}

}  // namespace

Pipeline::Pipeline(DeviceState& device, const protocol::Program& program, bool with_inline_slots)
    : buffers(select(program, is_used_buffer)),
      threadgroup_buffers(select(program, is_threadgroup)),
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
    fail(ErrorKind::internal, "the compiler laid out {} bytes of arguments, but only {} fit",
         argument_block_bytes, backend::kMaxArgumentBlockBytes);
  }
  kernel_->code = program.checks.empty() ? device.backend().load(program)
                                         : std::make_unique<sanitizer::CheckedKernel>(program);
  max_threads = std::min(max_threads, kernel_->code->max_threads());
}

Pipeline::~Pipeline() { device_.retire(std::move(kernel_)); }

}  // namespace ingot::detail
