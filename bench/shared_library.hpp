// The peers' drivers load at run time, so that one binary runs on machines that have either.
#pragma once

#include <dlfcn.h>

#include <string>

#include "runner.hpp"

#define BENCH_QUOTE(name) #name

/// Declares a member with the name and type of a function, and finds it in the member `library`.
/// The name is expanded first, as cuda.h defines some names as versioned ones.
// NOLINTBEGIN(bugprone-macro-parentheses): `name` is declared, not evaluated.
#define BENCH_IMPORT(name) \
  decltype(&::name) name = library.find<decltype(&::name)>(BENCH_QUOTE(name))
// NOLINTEND(bugprone-macro-parentheses)

namespace bench {

/// Stays loaded until the process ends, since drivers leave threads running.
class SharedLibrary {
 public:
  explicit SharedLibrary(const char* name) : handle_(dlopen(name, RTLD_NOW | RTLD_LOCAL)) {
    if (handle_ == nullptr) throw Unavailable(dlerror());
  }

  template <class Function>
  Function find(const char* name) const {
    void* address = dlsym(handle_, name);
    if (address == nullptr) throw Unavailable(std::string("the driver has no ") + name);
    return reinterpret_cast<Function>(address);
  }

 private:
  void* handle_;
};

}  // namespace bench
