// Every function of NVIDIA's driver that Ingot calls, doing nothing. `driver.cpp` overrides those
// whose answers matter.
#include "backends/cuda/driver.hpp"

namespace ingot::backend::cuda {

#define INGOT_SUCCEED(name, symbol, ...) \
  extern "C" [[gnu::weak]] Result symbol(__VA_ARGS__) { return Result::success; }
#pragma GCC visibility push(default)
INGOT_CUDA_SYMBOLS(INGOT_SUCCEED)
#pragma GCC visibility pop

}  // namespace ingot::backend::cuda
