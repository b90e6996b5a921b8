#pragma once

/// Marks what the shared library exports. Everything else in it is hidden.
#define INGOT_API __attribute__((visibility("default")))

namespace ingot::detail {

/// The library's own way into the handles that the public headers declare.
struct Access;

}  // namespace ingot::detail
