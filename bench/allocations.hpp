#pragma once

#include <cstddef>
#include <functional>

namespace bench {

/// How many times any thread has called `operator new`. Drivers' calls of `malloc` do not count.
std::size_t allocation_count();

/// How far the memory from those calls rises during `action`.
std::size_t peak_heap_growth(const std::function<void()>& action);

}  // namespace bench
