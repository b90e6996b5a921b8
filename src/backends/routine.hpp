#pragma once

#include <cstddef>
#include <cstdlib>
#include <span>
#include <string_view>

#include "backends/backend.hpp"
#include "support/lazy.hpp"

namespace ingot::backend {

/// A call into a vendor's library, planned for fixed sizes. Any thread may use it.
class Routine : public Interface {
 public:
  [[nodiscard]] virtual std::size_t workspace_bytes() const = 0;
  /// The workspace is the last address. The queue may be one that records a graph, so this must not
  /// wait for the device or allocate on it.
  virtual void enqueue(Queue& queue, std::span<const Address> addresses) const = 0;
};

/// `INGOT_VENDOR_LIBRARIES=0` makes every operation use Ingot's own kernels.
inline bool vendor_libraries_allowed() {
  return detail::process_wide([] {
    const char* setting = std::getenv("INGOT_VENDOR_LIBRARIES");
    return setting == nullptr || std::string_view(setting) != "0";
  });
}

}  // namespace ingot::backend
