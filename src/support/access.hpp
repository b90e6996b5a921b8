#pragma once

#include <utility>

#include "ingot/export.hpp"

namespace ingot::detail {

struct Access {
  template <class Handle>
  static const auto& pointer(const Handle& handle) noexcept {
    return handle.state_;
  }

  template <class Handle, class Pointer>
  static Handle wrap(Pointer state) noexcept {
    return Handle(std::move(state));
  }
};

template <class Handle>
auto& state_of(const Handle& handle) noexcept {
  return *Access::pointer(handle);
}

}  // namespace ingot::detail
