#pragma once

#include <array>
#include <string>
#include <vector>

#include "backends/cpu/image.hpp"
#include "protocol/checks.hpp"
#include "sanitizer/view_elements.hpp"

namespace ingot::sanitizer {

/// The bytes that a buffer argument may reach.
struct BoundMemory {
  backend::Address address = 0;
  std::size_t size = 0;   ///< From the address on.
  std::size_t below = 0;  ///< Before it, which negative strides reach.
  /// How far its storage reaches on each side. An access there is reported, but carried out.
  std::size_t storage_below = 0;
  std::size_t storage_above = 0;
  bool is_bound = false;  ///< An empty buffer is, though it may have no address.
  std::optional<ViewElements> elements = {};  ///< If not all bytes between the ends are its own.

  [[nodiscard]] backend::Address begin() const { return address - below; }
  [[nodiscard]] backend::Address end() const { return address + size; }
};

struct CheckedLaunch {
  std::string kernel;
  protocol::Geometry geometry;
  std::array<BoundMemory, protocol::kBufferSlots> buffers = {};
  std::array<std::uint32_t, protocol::kBufferSlots> threadgroup_bytes = {};
  std::vector<BoundMemory> indirect = {};
};

struct Verdict {
  std::vector<Finding> findings;
  bool recursed_too_deep;
};

/// Code that was compiled for the sanitizer.
class CheckedKernel final : public backend::Kernel {
 public:
  explicit CheckedKernel(const protocol::Program& program);

  [[nodiscard]] const protocol::Checks& checks() const { return checks_; }

  /// Runs every threadgroup, and returns when all have finished.
  [[nodiscard]] Verdict run(const CheckedLaunch& launch) const;

 private:
  backend::cpu::Image image_;
  protocol::Checks checks_;
};

}  // namespace ingot::sanitizer
