// How a test steers and watches Ingot's own Metal library, on which the Apple back end runs here.
#pragma once

#include <atomic>
#include <optional>
#include <string>

namespace metal_spy {

struct Controls {
  std::optional<long> next_command_error;  ///< An `MTLCommandBufferError`.
  std::optional<std::string> next_compile_error;
  unsigned long pipeline_threads = 1024;  ///< The limit of pipelines made from now on.
  bool is_strict = false;                 ///< Ingot's own kernels are compiled so anyway.
  /// No command buffer admits to having finished until somebody waits for one.
  std::atomic<bool> seems_busy = false;
  /// Events are signalled, but each command buffer hides its end until somebody waits for it.
  std::atomic<bool> status_lags = false;

  std::string last_source;
  bool last_source_may_log = false;
  unsigned long long wired_bytes = 0;
};

[[gnu::visibility("default")]] Controls& controls();
/// Of `MTLBuffer` or `MTLComputePipelineState`.
[[gnu::visibility("default")]] long count_alive(const std::string& protocol);
[[gnu::visibility("default")]] long count_calls(const std::string& selector);
/// Calls the log handler of the latest queue, as Metal does for a line from `os_log`.
[[gnu::visibility("default")]] void deliver_log_line(const std::string& text);

}  // namespace metal_spy
