#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

#include "ingot/export.hpp"

namespace ingot {

class Stream;
struct StreamOptions;

namespace detail {
class DeviceState;
}  // namespace detail

enum class DeviceKind : std::uint8_t { cpu, gpu };

/// One device's memory, in bytes.
struct MemoryStats {
  std::size_t active = 0;       ///< Held by buffers and arrays.
  std::size_t cached = 0;       ///< Released by them and kept for reuse.
  std::size_t peak = 0;         ///< The most that was active at once.
  std::size_t limit = 0;        ///< The most that may be active and cached together.
  std::size_t recommended = 0;  ///< What the device can hold; 0 if unknown.
};

/// Somewhere to run kernels. A device lasts as long as the process, and any thread may use it.
class INGOT_API Device {
 public:
  static Device cpu();
  /// Throws `device_unavailable`, with the reason, if there is no such GPU.
  static Device gpu(int index = 0);
  /// The one that `INGOT_DEVICE` names, or else the first GPU, or else the CPU. Under
  /// `INGOT_SANITIZE=1`, always the CPU.
  static Device best();
  /// Takes `cpu`, `gpu` or `gpu:N`; other text throws `invalid_argument`.
  static Device from_name(std::string_view name);
  /// Every usable device, the CPU first.
  static std::vector<Device> all();

  [[nodiscard]] DeviceKind kind() const noexcept;
  [[nodiscard]] int index() const noexcept;
  /// `cpu` or `gpu:N`.
  [[nodiscard]] const std::string& name() const noexcept;
  /// The hardware, in words.
  [[nodiscard]] const std::string& description() const noexcept;

  [[nodiscard]] Stream new_stream() const;
  [[nodiscard]] Stream new_stream(const StreamOptions& options) const;
  /// A stream whose work goes onto another library's `CUstream`, in order with that library's own.
  /// 0 is CUDA's default stream. It must outlive the result. Other devices throw
  /// `invalid_argument`.
  [[nodiscard]] Stream adopt_stream(std::uintptr_t native_handle) const;

  [[nodiscard]] MemoryStats memory_stats() const;
  /// An allocation that would pass the limit empties the cache, then throws `out_of_memory`.
  void set_memory_limit(std::size_t bytes) const;
  /// Keeps up to this much of an Apple GPU's memory from being paged out; at first, none. Stay
  /// within `MemoryStats::recommended`. Other devices return false.
  // NOLINTNEXTLINE(modernize-use-nodiscard): a portable program need not care.
  bool set_wired_limit(std::size_t bytes) const;
  /// Restarts `MemoryStats::peak` from what is active now.
  void reset_peak_memory() const;
  /// Returns cached memory to the system, after waiting for any work that still uses it.
  void clear_cache() const;

  friend bool operator==(const Device&, const Device&) = default;

 private:
  friend struct detail::Access;
  explicit Device(detail::DeviceState* state) noexcept : state_(state) {}

  detail::DeviceState* state_;
};

struct DeviceStatus {
  std::string name;         ///< As `Device::from_name` takes it.
  std::string description;  ///< Empty if no hardware was found.
  bool available = false;
  std::string reason;  ///< Why it is not available.
};

/// Every device that Ingot looked for, with the reason for each one that cannot be used.
INGOT_API std::vector<DeviceStatus> list_devices();

/// Where to look for cuBLASLt and cuDNN: after the folders in `INGOT_VENDOR_PATH`, and before the
/// system's. It has no effect on a library that is loaded already. Python names pip's folders.
INGOT_API void prefer_vendor_libraries_in(std::vector<std::filesystem::path> folders);

}  // namespace ingot
