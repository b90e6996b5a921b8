#include "kernels/argument_checks.hpp"

#include <fmt/format.h>

#include "kernels/resource_checks.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

void check_size(std::string_view kernel, const protocol::Argument& argument, std::size_t size) {
  if (argument.reference && size < argument.element_bytes) {
    refuse_argument(
        kernel, argument,
        fmt::format("needs {} bytes, but only {} are bound", argument.element_bytes, size));
  }
}

void check_storage(std::string_view kernel, const DeviceState& device,
                   const protocol::Binding& binding, const Storage& storage) {
  if (&storage.device != &device) {
    refuse_argument(
        kernel, binding.argument,
        fmt::format("is on {}, but the launch is on {}", storage.device.name, device.name),
        ErrorKind::device_mismatch);
  }
  if (binding.written && storage.is_read_only()) {
    refuse_argument(kernel, binding.argument, "is written, but is bound to read-only memory",
                    ErrorKind::read_only);
  }
}

void check_memory(std::string_view kernel, const DeviceState& device,
                  const protocol::Binding& binding, const Slot& slot) {
  const protocol::Argument& argument = binding.argument;
  check_storage(kernel, device, binding, *slot.storage);
  const std::size_t misalignment = slot.storage->address() & (argument.alignment - 1);
  if (((misalignment + slot.offset) & (argument.alignment - 1)) != 0) {
    refuse_argument(kernel, argument,
                    fmt::format("must be aligned to {} bytes, but is bound at offset {}",
                                argument.alignment, misalignment + slot.offset));
  }
  if (binding.written && slot.broadcast) {
    refuse_argument(kernel, argument, "is written, but is bound to a broadcast view");
  }
  check_size(kernel, argument, slot.size);
}

void check_buffer(std::string_view kernel, const DeviceState& device,
                  const protocol::Binding& binding, const Slot& slot, Unbound unbound) {
  const protocol::Argument& argument = binding.argument;
  switch (slot.kind) {
    case Slot::Kind::unbound:
      if (unbound == Unbound::refused)
        refuse_argument(kernel, argument, "is missing: nothing is bound");
      return;
    case Slot::Kind::promised: return;
    case Slot::Kind::null:
      if (argument.reference)
        refuse_argument(kernel, argument, "is a reference, so it cannot be null");
      return;
    case Slot::Kind::memory: return check_memory(kernel, device, binding, slot);
    case Slot::Kind::bytes:
      if (binding.written)
        refuse_argument(kernel, argument, "is written, so it needs a buffer, not bytes");
      return check_size(kernel, argument, slot.size);
  }
}

void check_binding(std::string_view kernel, const DeviceState& device,
                   const protocol::Binding& binding, const Arguments& arguments, Unbound unbound) {
  const protocol::Argument& argument = binding.argument;
  const auto require_bound = [&](const void* slot) {
    if (slot == nullptr && unbound == Unbound::refused) {
      refuse_argument(kernel, argument, "is missing: nothing is bound");
    }
  };
  if (argument.kind == protocol::ArgumentKind::sampler) {
    require_bound(arguments.sampler(argument.index));
  } else if (binding.is_texture_memory()) {
    const TextureSlot* slot = arguments.texture(argument.index);
    require_bound(slot);
    if (slot == nullptr) return;
    check_texture(kernel, binding, slot->texture->image.descriptor);
    check_storage(kernel, device, binding, state_of(slot->texture->buffer));
  } else if (binding.overlap_bit() != 0) {
    const Slot& slot = arguments.slot(argument.index);
    if (argument.tensor && slot.kind > Slot::Kind::promised) {
      check_tensor(kernel, argument, slot.shaped);
    }
    check_buffer(kernel, device, binding, slot, unbound);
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
          refuse_argument(kernel, binding.argument, "is missing: no length is set");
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

void refuse_argument(std::string_view kernel, const protocol::Argument& argument,
                     std::string_view problem, ErrorKind kind) {
  std::string_view slot = "buffer";
  if (argument.kind == protocol::ArgumentKind::threadgroup) slot = "threadgroup memory";
  if (argument.kind == protocol::ArgumentKind::texture) slot = "texture";
  if (argument.kind == protocol::ArgumentKind::sampler) slot = "sampler";
  fail(kind, "kernel '{}': {} {} ('{}', {}) {}", kernel, slot, argument.index, argument.name,
       argument.type, problem);
}

void check_launch(std::string_view kernel, const DeviceState& device, const Pipeline& pipeline,
                  const protocol::Geometry& geometry, const Arguments& arguments, Unbound unbound) {
  if (const std::uint32_t threads = backend::threads_per_threadgroup(geometry);
      threads > pipeline.max_threads) {
    fail(ErrorKind::limit_exceeded, "kernel '{}' allows {} threads per threadgroup, not {}", kernel,
         pipeline.max_threads, threads);
  }
  for (const protocol::Binding& binding : pipeline.bindings) {
    if (binding.used) check_binding(kernel, device, binding, arguments, unbound);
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
