#include "interpreter.hpp"

#include <unistd.h>

#include <atomic>

#include "module.hpp"

namespace ingot::python {
namespace {

std::atomic<unsigned long> main_thread = 0;
bool has_been_interrupted = false;

/// The compiler's thread has no GIL, and may hold locks. Null is quicker to test than a `string`
/// that each thread would have to construct.
thread_local std::string* pending_warnings = nullptr;

void keep_warning(std::string_view text) {
  // Threads that Python does not know have nobody to issue it.
  if (PyGILState_GetThisThreadState() == nullptr) return;
  if (pending_warnings == nullptr) {
    pending_warnings = new std::string(text);
  } else {
    pending_warnings->append("\n").append(text);
  }
}

/// Leaves the handler's exception set, for the translator to pass on.
bool is_interrupted() noexcept {
  if (PyThread_get_thread_ident() != main_thread) return false;
  const nb::gil_scoped_acquire acquired;
  if (!acquired.is_valid() || PyErr_CheckSignals() == 0) return false;
  return has_been_interrupted = true;
}

}  // namespace

void park_thread() {
  while (true) pause();
}

bool was_interrupted() { return has_been_interrupted; }

void warn(const char* category, std::string_view text) {
  into_python([&] {
    const nb::module_ errors = nb::module_::import_("ingot.errors");
    errors.attr("warn")(errors.attr(category), to_text(text));
  });
}

void issue_compiler_warnings() {
  if (pending_warnings == nullptr) return;
  const std::unique_ptr<std::string> text(std::exchange(pending_warnings, nullptr));
  warn("CompileWarning", *text);
}

void bind_interpreter(nb::module_& /*module*/) {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  set_interrupt_check(is_interrupted);
  set_warning_handler(keep_warning);
  nb::module_::import_("os").attr("register_at_fork")(
      "after_in_child"_a = nb::cpp_function([] { main_thread = PyThread_get_thread_ident(); }));
}

}  // namespace ingot::python
