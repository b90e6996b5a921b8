// `@throw` and `@catch`, as C++ exceptions of a type that matches by class.
#include <cxxabi.h>
#include <sys/syscall.h>
#include <unistd.h>
#include <unwind.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <exception>
#include <typeinfo>

#include "sdk/objc/runtime.hpp"

extern "C" {

_Unwind_Reason_Code __gxx_personality_v0(int, _Unwind_Action, _Unwind_Exception_Class,
                                         _Unwind_Exception*, _Unwind_Context*);

/// Clang makes the type of each `@catch` an object with this for its virtual table.
[[gnu::visibility("default")]] void* objc_ehtype_vtable[8];
}

namespace ingot::objc {
namespace {

/// The words before the address that an object holds.
constexpr int kTablePrefix = 2;

/// It has the layout that Clang gives those objects.
class CaughtType final : public std::type_info {
 public:
  CaughtType() : std::type_info("id") {}

  [[nodiscard]] bool __is_pointer_p() const override { return true; }
  bool __do_catch(const std::type_info* thrown, void** object, unsigned /*depth*/) const override;

 private:
  Class cls_ = nullptr;  ///< Null for any object.
};

const CaughtType& thrown_type() {
  static const auto& type = *new CaughtType;
  return type;
}

bool CaughtType::__do_catch(const std::type_info* thrown, void** object, unsigned /*depth*/) const {
  return thrown == &thrown_type() &&
         (cls_ == nullptr || is_subclass(object_getClass(static_cast<id>(*object)), cls_));
}

[[gnu::constructor]] void fill_virtual_table() {
  void* const* table = *reinterpret_cast<void* const* const*>(&thrown_type());
  std::copy_n(table - kTablePrefix, std::size(objc_ehtype_vtable), objc_ehtype_vtable);
}

thread_local std::string last_description;
std::terminate_handler earlier_handler = nullptr;

/// `pthread_exit` unwinds here and not on a Mac, so it would end the process at a `noexcept`. An
/// exiting Python calls it on any thread that wants the interpreter, as a command's handler may.
void end_thread_if_exiting() {
  // The ABI puts the exception that is being handled first, whoever threw it.
  if (*reinterpret_cast<void**>(abi::__cxa_get_globals()) == nullptr) return;
  try {
    throw;
  } catch (const abi::__forced_unwind&) {
    syscall(SYS_exit, 0);
  } catch (...) {  // NOLINT(bugprone-empty-catch): the caller goes on to report it.
  }
}

[[noreturn]] void describe_and_terminate() {
  end_thread_if_exiting();
  if (abi::__cxa_current_exception_type() == &thrown_type()) {
    abort_with("uncaught exception: " + last_description);
  }
  earlier_handler();
  std::abort();
}

[[gnu::constructor]] void handle_termination() {
  earlier_handler = std::set_terminate(describe_and_terminate);
}

}  // namespace

void abort_with(const std::string& message) {
  std::fprintf(stderr, "ingot: %s\n", message.c_str());
  std::abort();
}

OBJC_EXPORT void objc_exception_throw(id exception) {
  const char* text = send<const char*>(send<id>(exception, INGOT_SELECTOR("description")),
                                       INGOT_SELECTOR("UTF8String"));
  last_description = text == nullptr ? "nil" : text;
  void* thrown = abi::__cxa_allocate_exception(sizeof(id));
  *static_cast<id*>(thrown) = objc_retain(exception);
  abi::__cxa_throw(thrown, const_cast<CaughtType*>(&thrown_type()),
                   [](void* ended) { objc_release(*static_cast<id*>(ended)); });
}

struct CaughtTypeRecord {
  void** table;
  const char* name;
  Class cls;
};

extern "C" {
[[gnu::visibility("default")]] CaughtTypeRecord OBJC_EHTYPE_id = {objc_ehtype_vtable + kTablePrefix,
                                                                  "id", nullptr};
}

OBJC_EXPORT void objc_exception_rethrow() { abi::__cxa_rethrow(); }
OBJC_EXPORT void* objc_begin_catch(void* exception) { return abi::__cxa_begin_catch(exception); }
OBJC_EXPORT void objc_end_catch() { abi::__cxa_end_catch(); }
OBJC_EXPORT void objc_terminate() { std::terminate(); }

OBJC_EXPORT _Unwind_Reason_Code __objc_personality_v0(int version, _Unwind_Action actions,
                                                      _Unwind_Exception_Class kind,
                                                      _Unwind_Exception* exception,
                                                      _Unwind_Context* context) {
  return __gxx_personality_v0(version, actions, kind, exception, context);
}

}  // namespace ingot::objc
