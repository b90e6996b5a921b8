// How a test steers and watches the double.
#pragma once

#include <cstddef>
#include <optional>
#include <string>

namespace metal_double {

struct Controls {
  std::optional<long> next_command_error;  ///< An `MTLCommandBufferError`.
  std::optional<std::string> next_compile_error;
  unsigned long pipeline_threads = 1024;  ///< The limit of pipelines made from now on.
  bool is_strict = false;                 ///< Ingot's own kernels are compiled so anyway.

  std::string last_source;
  bool last_source_may_log = false;
  std::size_t wired_bytes = 0;
};

[[gnu::visibility("default")]] Controls& controls();
[[gnu::visibility("default")]] long count_alive(const char* class_name);
[[gnu::visibility("default")]] long count_calls(const char* class_name, const char* selector);
/// Calls the log handler of the latest queue, as Metal does for a line from `os_log`.
[[gnu::visibility("default")]] void deliver_log_line(const std::string& text);

}  // namespace metal_double
