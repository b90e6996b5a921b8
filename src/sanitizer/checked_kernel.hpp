#pragma once

#include <optional>
#include <vector>

#include "backends/cpu/hosted_kernel.hpp"
#include "backends/cpu/image.hpp"
#include "protocol/checks.hpp"
#include "sanitizer/view_elements.hpp"
#include "sanitizer/written_bytes.hpp"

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
  std::optional<layouts::texture_layout> texture = {};
  std::shared_ptr<WrittenBytes> written = {};  ///< Null if all of it counts as written.
  std::uint32_t element_bytes = 1;

  [[nodiscard]] backend::Address begin() const { return address - below; }
  [[nodiscard]] backend::Address end() const { return address + size; }
};

struct CheckedLaunch {
  protocol::Geometry geometry;
  /// By their positions in the program. Threadgroup memory has only a size.
  std::vector<BoundMemory> bindings = {};
  std::vector<BoundMemory> indirect = {};
};

class FindingLog;

/// Code that was compiled for the sanitizer.
class CheckedKernel final : public backend::cpu::HostedKernel {
 public:
  explicit CheckedKernel(const protocol::Program& program);

  [[nodiscard]] const protocol::Checks& checks() const { return checks_; }

  /// The launch's observer is a `FindingLog`.
  [[nodiscard]] std::function<void(backend::cpu::Stopper&)> prepare(
      const backend::Launch& launch) const override;

 private:
  /// Runs every threadgroup, and returns when all have finished.
  void run(const CheckedLaunch& launch, FindingLog& log,
           const backend::cpu::Stopper& stopper) const;

  backend::cpu::Image image_;
  protocol::Checks checks_;
  std::size_t binding_count_;
};

}  // namespace ingot::sanitizer
