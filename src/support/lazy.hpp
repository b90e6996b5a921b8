#pragma once

#include <mutex>
#include <optional>

namespace ingot::detail {

/// A value that the first thread to need it computes, while others wait. If that throws, the next
/// thread tries again, which `std::call_once` does not manage in every standard library.
template <class T>
class Lazy {
 public:
  template <class Compute>
  const T& get(const Compute& compute) {
    const std::lock_guard lock(mutex_);
    if (!value_) value_.emplace(compute());
    return *value_;
  }

 private:
  std::mutex mutex_;
  std::optional<T> value_;
};

}  // namespace ingot::detail
