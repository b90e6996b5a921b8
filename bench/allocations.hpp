#pragma once

#include <cstddef>

namespace bench {

/// How many times any thread has called `operator new`. Drivers' calls of `malloc` do not count.
std::size_t allocation_count();

}  // namespace bench
