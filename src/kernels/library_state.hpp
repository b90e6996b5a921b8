#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <string>
#include <utility>

#include "kernels/function_state.hpp"
#include "kernels/translation_unit.hpp"
#include "support/fork.hpp"
#include "support/lazy.hpp"

namespace ingot::detail {

/// What the copies of a library share.
class LibraryState {
 public:
  explicit LibraryState(TranslationUnit unit)
      : unit_(std::make_shared<const TranslationUnit>(std::move(unit))) {}

  [[nodiscard]] const TranslationUnit& unit() const { return *unit_; }

  const Reflection& reflection() {
    return reflection_.get([&] { return unit_->reflect("", {}); });
  }

  std::shared_ptr<FunctionState> specialize(const std::string& kernel, const ConstantBits& values) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<FunctionState>& function = functions_[{kernel, values}];
    if (!function) function = std::make_shared<FunctionState>(unit_, kernel, values);
    return function;
  }

 private:
  std::shared_ptr<const TranslationUnit> unit_;
  Lazy<Reflection> reflection_;
  ForkSafeMutex mutex_;
  std::map<std::pair<std::string, ConstantBits>, std::shared_ptr<FunctionState>> functions_;
};

}  // namespace ingot::detail
