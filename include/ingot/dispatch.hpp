#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <type_traits>

#include "ingot/array.hpp"
#include "ingot/buffer.hpp"
#include "ingot/export.hpp"
#include "ingot/geometry.hpp"
#include "ingot/stream.hpp"
#include "ingot/texture.hpp"

namespace ingot {

namespace detail {

struct DispatchState;
class Launcher;

template <class T>
concept PlainValue = std::is_trivially_copyable_v<T> && !std::is_pointer_v<T>;

}  // namespace detail

/// What a kernel does with memory that it reaches indirectly. `write` includes reading.
enum class Usage : std::uint8_t { read, write };

/// A grid and the arguments of one launch, bound by index as on Metal's compute encoder. Binding an
/// index again replaces what it held. Bindings that the kernel does not use are ignored.
class INGOT_API Dispatch {
 public:
  Dispatch(Threads grid, Size threadgroup);
  Dispatch(Threadgroups grid, Size threadgroup);

  Dispatch(const Dispatch& other);
  Dispatch(Dispatch&& other) noexcept;
  Dispatch& operator=(const Dispatch& other);
  Dispatch& operator=(Dispatch&& other) noexcept;
  ~Dispatch();

  /// Binds the array's memory at its offset. Nothing is copied, and its strides and dtype mean
  /// nothing to a pointer or a reference. A `tensor` argument gets them, and its shape, with the
  /// last axis as dimension 0.
  Dispatch& buffer(std::uint32_t index, const Array& array);
  Dispatch& buffer(std::uint32_t index, const Buffer& buffer, std::size_t offset = 0);
  /// Binds a null pointer, for kernels that test for one.
  Dispatch& null_buffer(std::uint32_t index);

  /// Copies up to 4096 bytes, as `setBytes` does, for an argument that the kernel only reads.
  Dispatch& bytes(std::uint32_t index, std::span<const std::byte> data);
  template <detail::PlainValue T>
  Dispatch& value(std::uint32_t index, const T& data) {
    return bytes(index, std::as_bytes(std::span<const T, 1>(&data, 1)));
  }

  Dispatch& texture(std::uint32_t index, const Texture& texture);
  Dispatch& sampler(std::uint32_t index, const Sampler& sampler);

  /// Declares memory that the kernel reaches through a `device_address` inside another argument,
  /// as `useResource` does. It is then ordered and kept alive as a bound buffer is. Declarations
  /// add up, without limit, until `clear_uses`.
  Dispatch& use(const Array& array, Usage usage);
  Dispatch& use(const Buffer& buffer, Usage usage);
  /// Likewise, for one that it reaches through its `resource_id`.
  Dispatch& use(const Texture& texture, Usage usage);
  Dispatch& clear_uses() noexcept;

  /// Sizes a `[[threadgroup(index)]]` argument. The length rounds up to a multiple of 16.
  Dispatch& threadgroup_memory(std::uint32_t index, std::size_t length);

  /// Replaces the geometry. If this throws, nothing changes.
  Dispatch& rebind(Threads grid, Size threadgroup);
  Dispatch& rebind(Threadgroups grid, Size threadgroup);

 private:
  friend struct detail::Access;

  std::unique_ptr<detail::DispatchState> state_;
};

/// A dispatch compiled for one device, which launches without allocating. It keeps its bound
/// buffers alive. One thread at a time may use it.
class INGOT_API PreparedDispatch {
 public:
  PreparedDispatch(PreparedDispatch&& other) noexcept;
  PreparedDispatch& operator=(PreparedDispatch&& other) noexcept;
  ~PreparedDispatch();

  /// What the next launch will use. Changes do not affect launches already enqueued.
  [[nodiscard]] Dispatch& bindings() noexcept { return bindings_; }

  void dispatch(const Stream& stream);

 private:
  friend class Function;
  friend INGOT_API std::string to_string(const PreparedDispatch& plan);
  PreparedDispatch(Dispatch bindings, std::unique_ptr<detail::Launcher> launcher) noexcept;

  Dispatch bindings_;
  std::unique_ptr<detail::Launcher> launcher_;
};

}  // namespace ingot
