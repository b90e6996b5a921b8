#include "kernels/argument_checks.hpp"

#include <fmt/format.h>

#include "support/fail.hpp"

namespace ingot::detail {
namespace {

[[noreturn]] void refuse(std::string_view kernel, const protocol::Argument& argument,
                         std::string_view problem, ErrorKind kind = ErrorKind::invalid_dispatch) {
  const bool threadgroup = argument.kind == protocol::ArgumentKind::threadgroup;
  fail(kind, "kernel '{}': {} {} ('{}', {}) {}", kernel,
       threadgroup ? "threadgroup memory" : "buffer", argument.index, argument.name, argument.type,
       problem);
}

void check_size(std::string_view kernel, const protocol::Argument& argument, std::size_t size) {
  if (argument.reference && size < argument.element_bytes) {
    refuse(kernel, argument,
           fmt::format("needs {} bytes, but only {} are bound", argument.element_bytes, size));
  }
}

void check_memory(std::string_view kernel, const DeviceState& device,
                  const protocol::Binding& binding, const Slot& slot) {
  const protocol::Argument& argument = binding.argument;
  if (&slot.storage->device != &device) {
    refuse(kernel, argument,
           fmt::format("is on {}, but the launch is on {}", slot.storage->device.name, device.name),
           ErrorKind::device_mismatch);
  }
  const std::size_t misalignment = slot.storage->address() & (argument.alignment - 1);
  if (((misalignment + slot.offset) & (argument.alignment - 1)) != 0) {
    refuse(kernel, argument,
           fmt::format("must be aligned to {} bytes, but is bound at offset {}", argument.alignment,
                       misalignment + slot.offset));
  }
  if (binding.written && slot.storage->is_read_only()) {
    refuse(kernel, argument, "is written, but is bound to read-only memory", ErrorKind::read_only);
  }
  if (binding.written && slot.broadcast) {
    refuse(kernel, argument, "is written, but is bound to a broadcast view");
  }
  check_size(kernel, argument, slot.size);
}

void check_buffer(std::string_view kernel, const DeviceState& device,
                  const protocol::Binding& binding, const Slot& slot, Unbound unbound) {
  const protocol::Argument& argument = binding.argument;
  switch (slot.kind) {
    case Slot::Kind::unbound:
      if (unbound == Unbound::refused) refuse(kernel, argument, "is missing: nothing is bound");
      return;
    case Slot::Kind::promised: return;
    case Slot::Kind::null:
      if (argument.reference) refuse(kernel, argument, "is a reference, so it cannot be null");
      return;
    case Slot::Kind::memory: return check_memory(kernel, device, binding, slot);
    case Slot::Kind::bytes:
      if (binding.written) refuse(kernel, argument, "is written, so it needs a buffer, not bytes");
      return check_size(kernel, argument, slot.size);
  }
}

void check_threadgroup_memory(std::string_view kernel, const Pipeline& pipeline,
                              const Arguments& arguments, Unbound unbound) {
  const std::uint32_t dynamic = lay_out_threadgroup_memory(
      pipeline, arguments, [&](const protocol::Binding& binding, std::uint32_t /*offset*/) {
        if (!binding.used) return;
        if (const auto length = arguments.threadgroup_memory(binding.argument.index)) {
          check_size(kernel, binding.argument, *length);
        } else if (unbound == Unbound::refused) {
          refuse(kernel, binding.argument, "is missing: no length is set");
        }
      });
  if (pipeline.static_threadgroup_bytes + dynamic > protocol::kMaxThreadgroupBytes) {
    fail(ErrorKind::limit_exceeded,
         "kernel '{}' declares {} bytes of threadgroup memory and is given {} more, which is above "
         "Metal's limit of {}",
         kernel, pipeline.static_threadgroup_bytes, dynamic, protocol::kMaxThreadgroupBytes);
  }
}

}  // namespace

void check_launch(std::string_view kernel, const DeviceState& device, const Pipeline& pipeline,
                  const protocol::Geometry& geometry, const Arguments& arguments, Unbound unbound) {
  if (const std::uint32_t threads = backend::threads_per_threadgroup(geometry);
      threads > pipeline.max_threads) {
    fail(ErrorKind::limit_exceeded, "kernel '{}' allows {} threads per threadgroup, not {}", kernel,
         pipeline.max_threads, threads);
  }
  for (const protocol::Binding& binding : pipeline.buffers) {
    check_buffer(kernel, device, binding, arguments.slot(binding.argument.index), unbound);
  }
  for (const IndirectUse& use : arguments.indirect_uses()) {
    if (&use.storage->device != &device) {
      fail(ErrorKind::device_mismatch,
           "kernel '{}': a buffer declared with `use` is on {}, but the launch is on {}", kernel,
           use.storage->device.name, device.name);
    }
  }
  check_threadgroup_memory(kernel, pipeline, arguments, unbound);
}

}  // namespace ingot::detail
