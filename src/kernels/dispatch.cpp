#include "ingot/dispatch.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "ingot/function.hpp"
#include "ingot/print.hpp"
#include "kernels/geometry.hpp"
#include "kernels/launcher.hpp"
#include "runtime/array_state.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace ingot {

using detail::Access;
using detail::DispatchState;
using detail::Launcher;
using detail::make_geometry;
using detail::state_of;

struct detail::DispatchState {
  explicit DispatchState(const protocol::Geometry& sizes) : geometry(sizes) {}

  protocol::Geometry geometry;
  Arguments arguments;
  std::array<std::shared_ptr<const void>, protocol::kBufferSlots> owners;
  std::vector<Buffer> indirect_owners;
};

Dispatch::Dispatch(Threads grid, Size threadgroup)
    : state_(std::make_unique<DispatchState>(make_geometry(grid, threadgroup))) {}
Dispatch::Dispatch(Threadgroups grid, Size threadgroup)
    : state_(std::make_unique<DispatchState>(make_geometry(grid, threadgroup))) {}

Dispatch::Dispatch(const Dispatch& other)
    : state_(std::make_unique<DispatchState>(*other.state_)) {}
Dispatch::Dispatch(Dispatch&& other) noexcept = default;
Dispatch& Dispatch::operator=(const Dispatch& other) { return *this = Dispatch(other); }
Dispatch& Dispatch::operator=(Dispatch&& other) noexcept = default;
Dispatch::~Dispatch() = default;

Dispatch& Dispatch::buffer(std::uint32_t index, const Array& array) {
  state_->arguments.bind_shaped(index, array);
  state_->owners[index] = Access::pointer(array);
  return *this;
}

Dispatch& Dispatch::buffer(std::uint32_t index, const Buffer& buffer, std::size_t offset) {
  state_->arguments.bind(index, buffer, offset);
  state_->owners[index] = Access::pointer(buffer);
  return *this;
}

Dispatch& Dispatch::null_buffer(std::uint32_t index) {
  state_->arguments.mark(index, detail::Slot::Kind::null);
  state_->owners[index].reset();
  return *this;
}

Dispatch& Dispatch::bytes(std::uint32_t index, std::span<const std::byte> data) {
  std::ranges::copy(data, state_->arguments.bind_bytes(index, data.size()).begin());
  state_->owners[index].reset();
  return *this;
}

Dispatch& Dispatch::texture(std::uint32_t index, const Texture& texture) {
  state_->arguments.bind_texture(index, Access::pointer(texture));
  return *this;
}

Dispatch& Dispatch::sampler(std::uint32_t index, const Sampler& sampler) {
  state_->arguments.bind_sampler(index, Access::pointer(sampler));
  return *this;
}

Dispatch& Dispatch::use(const Texture& texture, Usage usage) {
  const detail::TextureState& used = state_of(texture);
  if (usage == Usage::write && texture.descriptor().access < TextureAccess::write) {
    detail::fail(ErrorKind::invalid_dispatch, "use: a texture with access::{} cannot be written",
                 to_string(texture.descriptor().access));
  }
  if (const detail::Storage* record = used.record()) {
    state_->arguments.add_indirect_use({record, detail::Effect::read});
  }
  state_->indirect_owners.push_back(used.buffer);
  state_->arguments.add_indirect_use(
      {&state_of(used.buffer), usage == Usage::read ? detail::Effect::read : detail::Effect::write,
       Access::pointer(texture)});
  return *this;
}

Dispatch& Dispatch::use(const Array& array, Usage usage) {
  if (usage == Usage::write && state_of(array).broadcast) {
    detail::fail(ErrorKind::invalid_dispatch, "use: a broadcast view of shape {} cannot be written",
                 to_string(array.shape()));
  }
  return use(array.buffer(), usage);
}

Dispatch& Dispatch::use(const Buffer& buffer, Usage usage) {
  state_->indirect_owners.push_back(buffer);
  state_->arguments.add_indirect_use(
      {&state_of(buffer), usage == Usage::read ? detail::Effect::read : detail::Effect::write});
  return *this;
}

Dispatch& Dispatch::clear_uses() noexcept {
  state_->arguments.clear_indirect_uses();
  state_->indirect_owners.clear();
  return *this;
}

Dispatch& Dispatch::threadgroup_memory(std::uint32_t index, std::size_t length) {
  state_->arguments.set_threadgroup_memory(index, length);
  return *this;
}

Dispatch& Dispatch::rebind(Threads grid, Size threadgroup) {
  state_->geometry = make_geometry(grid, threadgroup);
  return *this;
}

Dispatch& Dispatch::rebind(Threadgroups grid, Size threadgroup) {
  state_->geometry = make_geometry(grid, threadgroup);
  return *this;
}

std::string to_string(const Size& size) { return fmt::format("{}x{}x{}", size.x, size.y, size.z); }

std::string to_string(const Dispatch& dispatch) {
  const auto& [geometry, arguments, owners, indirect_owners] = state_of(dispatch);
  std::string text =
      fmt::format("Dispatch(threads={}, threadgroup={}", fmt::join(geometry.threads, "x"),
                  fmt::join(geometry.threadgroup, "x"));
  for (std::uint32_t index = 0; index < protocol::kBufferSlots; ++index) {
    const detail::Slot& slot = arguments.slot(index);
    if (slot.kind == detail::Slot::Kind::memory) {
      text +=
          fmt::format(", buffer {}: {} bytes on {}", index, slot.size, slot.storage->device.name);
    } else if (slot.kind == detail::Slot::Kind::bytes) {
      text += fmt::format(", buffer {}: {} bytes by value", index, slot.size);
    } else if (slot.kind == detail::Slot::Kind::null) {
      text += fmt::format(", buffer {}: null", index);
    }
    if (const auto length = arguments.threadgroup_memory(index)) {
      text += fmt::format(", threadgroup memory {}: {} bytes", index, *length);
    }
  }
  for (const auto& [index, texture] : arguments.textures()) {
    text += fmt::format(", texture {}: {}", index, to_string(Access::wrap<Texture>(texture)));
  }
  for (const detail::SamplerSlot& sampler : arguments.samplers()) {
    text += fmt::format(", sampler {}", sampler.index);
  }
  if (!indirect_owners.empty()) text += fmt::format(", uses={}", indirect_owners.size());
  return text + ")";
}

std::string to_string(const PreparedDispatch& plan) {
  return fmt::format("PreparedDispatch({}, {})", plan.launcher_->describe(),
                     to_string(plan.bindings_));
}

PreparedDispatch::PreparedDispatch(Dispatch bindings, std::unique_ptr<Launcher> launcher) noexcept
    : bindings_(std::move(bindings)), launcher_(std::move(launcher)) {}
PreparedDispatch::PreparedDispatch(PreparedDispatch&& other) noexcept = default;
PreparedDispatch& PreparedDispatch::operator=(PreparedDispatch&& other) noexcept = default;
PreparedDispatch::~PreparedDispatch() = default;

void PreparedDispatch::dispatch(const Stream& stream) {
  const DispatchState& bound = state_of(bindings_);
  launcher_->launch(state_of(stream), bound.geometry, bound.arguments);
}

void Function::dispatch(const Stream& stream, const Dispatch& dispatch) const {
  const DispatchState& bound = state_of(dispatch);
  Launcher(state_, state_of(stream).device)
      .launch(state_of(stream), bound.geometry, bound.arguments);
}

void Function::dispatch_indirect(const Stream& stream, Dispatch dispatch,
                                 const Array& threadgroups) const {
  if (threadgroups.dtype() != DType::uint32 || threadgroups.size() != 3) {
    detail::fail(ErrorKind::invalid_dispatch,
                 "kernel '{}': an indirect grid is 3 elements of uint32, not {} of {}", name(),
                 threadgroups.size(), to_string(threadgroups.dtype()));
  }
  const std::vector counts = stream.read<std::uint32_t>(threadgroups);
  if (std::ranges::count(counts, 0U) != 0) return;
  const auto [x, y, z] = state_of(dispatch).geometry.threadgroup;
  this->dispatch(stream, dispatch.rebind(Threadgroups(counts[0], counts[1], counts[2]), {x, y, z}));
}

PreparedDispatch Function::prepare(const Device& device, Dispatch dispatch) const {
  const DispatchState& bound = state_of(dispatch);
  auto launcher = std::make_unique<Launcher>(state_, state_of(device));
  launcher->prepare(bound.geometry, bound.arguments, detail::Unbound::allowed);
  return {std::move(dispatch), std::move(launcher)};
}

}  // namespace ingot
