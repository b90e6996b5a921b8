#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>

#include "ingot/buffer.hpp"
#include "ingot/texture.hpp"
#include "sdk/metal/mirrors.hpp"

namespace ingot::sdk {

/// What validation and residency know of a buffer's or a texture's memory.
struct Resource {
  static inline std::atomic<std::uint64_t> last_number = 0;
  static inline std::atomic<bool> is_any_addressed = false;

  /// A kernel can reach it indirectly only once the program has asked for its address or id.
  void note_addressed() { is_any_addressed = is_addressed = true; }

  const std::uint64_t number = ++last_number;
  bool is_tracked = true;
  std::string label;  ///< Under the mirrors' lock.
  std::atomic<bool> is_addressed = false;
  std::atomic<int> unretained_uses = 0;
};

/// The bytes of a buffer, on the device and as the host sees them. Work keeps it alive.
class Memory : public Resource {
 public:
  /// Zeros, or a copy of `initial`. Throws if there is no room.
  Memory(std::size_t bytes, const void* initial);
  /// `release` is called at the end.
  Memory(std::span<std::byte> wrapped, std::function<void()> release);
  Memory(const Memory&) = delete;
  Memory& operator=(const Memory&) = delete;
  ~Memory();

  static std::size_t allocated_bytes();

  [[nodiscard]] std::size_t size() const { return size_; }
  std::byte* contents();
  /// Only a `Batch` makes its bytes current.
  const Buffer& buffer();

  // The caller of the rest holds the mirrors' lock.

  /// The program's memory, while the device has no copy of it; otherwise null.
  [[nodiscard]] std::byte* only_on_host() const {
    return is_wrapped_ && !mirror_ ? host_ : nullptr;
  }
  void prepare(const Stream& stream, std::uint64_t batch, bool writes);
  [[nodiscard]] ComparedMirror* compared_mirror() const {
    return dynamic_cast<ComparedMirror*>(mirror_.get());
  }

  HostAccesses host_accesses;
  std::uint64_t last_writing_batch = 0;
  int writing_batches = 0;  ///< Those that have not ended.

 private:
  void mirror_wrapped(const Stream& stream, bool writes);

  std::size_t size_;
  bool is_wrapped_ = false;
  bool is_blank_ = false;  ///< It counts as zeros, which the device has yet to get.
  std::byte* host_ = nullptr;
  std::function<void()> release_;
  std::optional<Buffer> buffer_;
  std::unique_ptr<Mirror> mirror_;
};

struct Place {
  std::shared_ptr<Memory> memory;
  std::size_t offset = 0;
};

struct Image {
  Texture texture;
  std::shared_ptr<Resource> resource;  ///< Shared with its views.
  Place place;                         ///< Null unless it lies over a buffer.
  bool may_be_read = true;
  bool may_be_written = true;
};

}  // namespace ingot::sdk
