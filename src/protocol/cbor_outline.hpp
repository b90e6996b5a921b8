#pragma once

#include <string_view>

namespace ingot::protocol {

/// Throws `std::runtime_error` unless the bytes start with one shallow CBOR value whose lengths are
/// all stated and all true. The decoder recurses without a bound, so it needs this first.
void check_cbor_outline(std::string_view bytes);

}  // namespace ingot::protocol
