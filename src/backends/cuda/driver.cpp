#include "backends/cuda/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <pthread.h>

#include <atomic>
#include <bit>
#include <cstdint>
#include <cstdlib>
#include <string>

#include "backends/cuda/recent_kernels.hpp"
#include "support/fail.hpp"
#include "support/lazy.hpp"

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

template <Result Answer>
constexpr Driver kRefusing = {
#define INGOT_REFUSE(name, symbol, ...) [](__VA_ARGS__) { return Answer; },
    INGOT_CUDA_SYMBOLS(INGOT_REFUSE) INGOT_CUDA_NEWER_SYMBOLS(INGOT_REFUSE)
#undef INGOT_REFUSE
};

std::atomic<bool> is_forked = false;

/// Handlers run in reverse order, so this one comes before those that NVIDIA's code has added so
/// far.
void shut_gate_at_exit() {
  std::atexit([] { exit_gate.shut(std::chrono::seconds(3)); });
}

Driver load_driver() {
  const detail::ForkDelay delay;
  void* library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    const std::string reason = dlerror();
    fail(ErrorKind::device_unavailable, "no NVIDIA driver was found ({})", reason);
  }
  Driver table = kRefusing<Result::not_supported>;
#define INGOT_RESOLVE(name, symbol, ...) resolve(library, #symbol, table.name);
  INGOT_CUDA_SYMBOLS(INGOT_RESOLVE)
#undef INGOT_RESOLVE
#define INGOT_RESOLVE(name, symbol, ...) \
  if (dlsym(library, #symbol) != nullptr) resolve(library, #symbol, table.name);
  INGOT_CUDA_NEWER_SYMBOLS(INGOT_RESOLVE)
#undef INGOT_RESOLVE
  pthread_atfork(nullptr, nullptr, [] {
    is_forked = true;
    loaded_driver = nullptr;
  });
  if (const Result result = table.init(0); result != Result::success) {
    fail(ErrorKind::device_unavailable, "the NVIDIA driver did not start: {}",
         describe(table, result));
  }
  shut_gate_at_exit();
  return table;
}

/// After one of these, the driver answers every call with the same error.
bool is_kernel_fault(Result result) {
  return result == Result::illegal_address || result == Result::launch_timeout ||
         result == Result::failed_assertion ||
         (result >= Result::stack_error && result <= Result::launch_failed);
}

std::string describe_fault(Result result) {
  const std::string suspects = RecentKernels::list_all();
  return fmt::format("a kernel has faulted: {}. {}The GPU stays unusable until the process ends",
                     describe(driver(), result),
                     suspects.empty() ? "" : fmt::format("Last launched: {}. ", suspects));
}

std::string describe_refusal(Result result) {
  if (is_forked) return "CUDA does not survive a fork";
  return result == Result::deinitialized ? "the process is exiting" : describe(driver(), result);
}

ErrorKind kind_of(Result result) {
  if (result == Result::device_unavailable) return ErrorKind::device_unavailable;
  return result == Result::out_of_memory ? ErrorKind::out_of_memory : ErrorKind::device_failure;
}

}  // namespace

const Driver& find_driver() {
  if (is_forked.load(std::memory_order_relaxed)) return kRefusing<Result::not_initialized>;
  const Driver& table = detail::process_wide([] { return load_driver(); });
  loaded_driver.store(&table, std::memory_order_release);
  return exit_gate.is_shut() ? kRefusing<Result::deinitialized> : table;
}

VendorCall::VendorCall() {
  Context current = nullptr;
  check(driver().current_context(&current), "call a library");
}

VendorCall::~VendorCall() {
  // The libraries make their static objects as they go, mostly in their first calls.
  static std::atomic<std::uint64_t> calls = 0;
  if (std::has_single_bit(++calls)) shut_gate_at_exit();
}

void check_no_kernel_faulted(std::string_view action) {
  const Result result = driver().stream_query(per_thread_stream());
  if (is_kernel_fault(result)) throw_driver_error(result, action);
}

void throw_driver_error(Result result, std::string_view action) {
  if (is_kernel_fault(result)) {
    // The first account is kept, since the stream that knew the suspects may go.
    const std::string& fault = detail::process_wide([&] { return describe_fault(result); });
    fail(ErrorKind::device_failure, "cannot {} on the GPU: {}", action, fault);
  }
  fail(kind_of(result), "cannot {} on the GPU: {}", action, describe_refusal(result));
}

}  // namespace ingot::backend::cuda
