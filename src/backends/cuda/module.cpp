#include "backends/cuda/module.hpp"

#include <fmt/format.h>

#include <array>

#include "backends/cuda/recent_kernels.hpp"
#include "support/fail.hpp"

namespace ingot::backend::cuda {

Module::Module(Context context, const protocol::Program& program)
    : context_(context),
      name_(lasting_name(program.entry)),
      starts_early_(program.starts_early),
      threadgroups_per_block_(program.threadgroups_per_block),
      overflow_offset_(program.overflow_offset) {
  const RelaxedScope scope(context_);
  std::array<char, 8192> log{};
  std::array options = {JitOption::error_log_buffer, JitOption::error_log_buffer_bytes};
  std::array<void*, 2> values = {log.data(), reinterpret_cast<void*>(log.size() - 1)};
  const Result loaded = driver().module_load(&module_, program.code.c_str(), options.size(),
                                             options.data(), values.data());
  const std::string_view messages = log.data();
  if (loaded == Result::invalid_ptx) {
    detail::fail(ErrorKind::internal, "the NVIDIA driver rejected the generated PTX:\n{}",
                 messages);
  }
  check(loaded, messages.empty() ? "load a kernel" : fmt::format("load a kernel ({})", messages));

  const Result found = driver().module_function(&function_, module_, name_);
  if (found != Result::success) driver().module_unload(module_);
  check(found, "load a kernel");
}

Module::~Module() {
  const RelaxedScope scope(context_);
  driver().module_unload(module_);
}

}  // namespace ingot::backend::cuda
