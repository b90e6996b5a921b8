#include "backends/cuda/module.hpp"

#include <fmt/format.h>

#include <array>

#include "backends/cuda/recent_kernels.hpp"
#include "support/fail.hpp"

namespace ingot::backend::cuda {
namespace {

/// The options that have the driver write its errors into `text`, and keep any source lines.
struct JitOptions {
  explicit JitOptions(bool keeps_lines) : count(keeps_lines ? 3 : 2) {}

  unsigned count;
  std::array<char, 8192> text{};
  std::array<JitOption, 3> options = {JitOption::error_log_buffer,
                                      JitOption::error_log_buffer_bytes,
                                      JitOption::generate_line_info};
  std::array<void*, 3> values = {text.data(), reinterpret_cast<void*>(text.size() - 1),
                                 reinterpret_cast<void*>(1)};
};

Result link_and_load(ModuleHandle& module, const std::string& ptx, JitOptions& jit) {
  LinkHandle link = nullptr;
  Result result = driver().link_create(jit.count, jit.options.data(), jit.values.data(), &link);
  if (result != Result::success) return result;
  void* image = nullptr;
  std::size_t bytes = 0;
  result = driver().link_add(link, LinkInput::ptx, ptx.c_str(), ptx.size() + 1, "kernel", 0,
                             nullptr, nullptr);
  if (result == Result::success) result = driver().link_complete(link, &image, &bytes);
  if (result == Result::success) result = driver().module_load(&module, image, 0, nullptr, nullptr);
  driver().link_destroy(link);
  return result;
}

}  // namespace

Module::Module(Context context, const protocol::Program& program)
    : context_(context),
      name_(lasting_name(program.entry)),
      needs_(program.cuda),
      overflow_offset_(program.overflow_offset) {
  const RelaxedScope scope(context_);
  JitOptions jit(program.cuda.has_lines);
  const Result loaded = program.cuda.is_relocatable
                            ? link_and_load(module_, program.code, jit)
                            : driver().module_load(&module_, program.code.c_str(), jit.count,
                                                   jit.options.data(), jit.values.data());
  const std::string_view messages = jit.text.data();
  if (loaded == Result::invalid_ptx) {
    detail::fail(ErrorKind::internal, "the NVIDIA driver rejected the generated PTX:\n{}",
                 messages);
  }
  check(loaded, messages.empty() ? "load a kernel" : fmt::format("load a kernel ({})", messages));

  Result found = driver().module_function(&function_, module_, name_);
  if (found == Result::success && needs_.workspace_bytes != 0) {
    // A launch gets more than 48 KiB only if its kernel has asked.
    found = driver().function_set(
        function_, FunctionAttribute::most_dynamic_shared_bytes,
        static_cast<int>(needs_.workspace_bytes + protocol::kMaxThreadgroupBytes -
                         program.static_threadgroup_bytes));
  }
  if (found != Result::success) driver().module_unload(module_);
  check(found, "load a kernel");
}

Module::~Module() {
  const RelaxedScope scope(context_);
  driver().module_unload(module_);
}

}  // namespace ingot::backend::cuda
