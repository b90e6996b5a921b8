// Leaving and entering the interpreter.
//
// Whatever enqueues work, compiles or waits goes through `without_gil`. A thread may take the GIL
// while it holds a stream's lock, to look for Ctrl-C, so no thread may want that lock with the GIL.
//
// As the process exits, Python before 3.14 ends a daemon thread that asks for the GIL by unwinding
// its stack. C++ does not survive that, so such a thread is parked, as later versions do it.
#pragma once

#include <exception>

#include "casters.hpp"

namespace ingot::python {

[[noreturn]] void park_thread();

/// For a call that may ask for the GIL, which running any Python code does.
auto into_python(const auto& call) try { return call(); } catch (...) {
  // Only what is no C++ exception has no pointer.
  if (!std::current_exception()) park_thread();
  throw;
}

class GilRelease {
 public:
  GilRelease() : state_(PyEval_SaveThread()) {}
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease() {
    into_python([&] { PyEval_RestoreThread(state_); });
  }

 private:
  PyThreadState* state_;
};

class GilHold {
 public:
  GilHold() : state_(into_python([] { return PyGILState_Ensure(); })) {}
  GilHold(const GilHold&) = delete;
  GilHold& operator=(const GilHold&) = delete;
  ~GilHold() { PyGILState_Release(state_); }

 private:
  PyGILState_STATE state_;
};

/// For a whole binding that compiles nothing, and none of whose arguments is a Python object held
/// by value.
using Released = nb::call_guard<GilRelease>;

/// Issues a warning of that class of `ingot.errors`, which points at the user's code.
void warn(const char* category, std::string_view text);
/// Issues what the compiler has warned this thread of.
void issue_compiler_warnings();

auto without_gil(const auto& action) {
  const auto run = [&] {
    const GilRelease released;
    return action();
  };
  if constexpr (std::is_void_v<decltype(action())>) {
    run();
    issue_compiler_warnings();
  } else {
    auto result = run();
    issue_compiler_warnings();
    return result;
  }
}

/// A string that is made once, for looking up attributes quickly.
inline nb::handle interned(const char* name) { return PyUnicode_InternFromString(name); }

/// Whether the user has pressed Ctrl-C in a wait, and so given up on work that might never end.
bool was_interrupted();

}  // namespace ingot::python
