#include "backends/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include <string>

#include "support/fail.hpp"

namespace ingot::backend::cuda {
namespace {

using detail::fail;

std::string describe(const Driver& table, Result result) {
  const char* name = nullptr;
  const char* text = nullptr;
  table.error_name(result, &name);
  table.error_string(result, &text);
  if (name == nullptr || text == nullptr) {
    return fmt::format("CUDA error {}", static_cast<int>(result));
  }
  return fmt::format("{} ({})", text, name);
}

template <class Function>
void resolve(void* library, const char* symbol, Function& function) {
  function = reinterpret_cast<Function>(dlsym(library, symbol));
  if (function == nullptr) {
    fail(ErrorKind::device_unavailable, "the NVIDIA driver is too old: it lacks {}", symbol);
  }
}

Driver load_driver() {
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string reason = dlerror();
    fail(ErrorKind::device_unavailable, "no NVIDIA driver was found ({})", reason);
  }
  Driver table{};
#define INGOT_RESOLVE(name, symbol, ...) resolve(library, #symbol, table.name);
  INGOT_CUDA_SYMBOLS(INGOT_RESOLVE)
#undef INGOT_RESOLVE
  if (const Result result = table.init(0); result != Result::success) {
    fail(ErrorKind::device_unavailable, "the NVIDIA driver did not start: {}",
         describe(table, result));
  }
  return table;
}

}  // namespace

const Driver& driver() {
  static const Driver table = load_driver();
  return table;
}

void throw_driver_error(Result result, std::string_view action) {
  fail(result == Result::out_of_memory ? ErrorKind::out_of_memory : ErrorKind::device_failure,
       "cannot {} on the GPU: {}", action, describe(driver(), result));
}

}  // namespace ingot::backend::cuda
