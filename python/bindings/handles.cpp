#include "handles.hpp"

#include <nanobind/stl/filesystem.h>

#include <map>
#include <thread>

#include "module.hpp"

namespace ingot::python {
namespace {

/// The GIL guards it. It is never destroyed, since its objects would outlive the interpreter.
struct Shared {
  std::map<std::string, PyStream::Object> implicit_streams;
  std::map<std::pair<int, std::uintptr_t>, PyStream::Object> adopted_streams;
  std::optional<nb::callable> watcher;
  std::string watched_suppressions;
  std::vector<const void*> busy_plans;
};

Shared& shared() {
  static Shared& state = *new Shared;
  return state;
}

/// False if work may remain, which the user has given up on because it might never end.
bool finish(const Stream& stream) try {
  if (was_interrupted()) return false;
  const GilRelease released;
  stream.record_event().synchronize();
  return true;
} catch (const Error& error) {
  if (error.kind() != ErrorKind::interrupted) return true;
  // A destructor cannot raise, so the next statement does.
  PyErr_Clear();
  PyErr_SetInterrupt();
  return false;
}

void forget_streams_of_parent() {
  for (auto& [name, stream] : shared().implicit_streams) stream.release();
  shared().implicit_streams.clear();
  shared().busy_plans.clear();
}

}  // namespace

PyStream::Object PyStream::wrap(Stream stream) {
  auto* wrapped = new PyStream(std::move(stream));
  nb::object object = nb::cast(wrapped, nb::rv_policy::take_ownership);
  wrapped->self_ = object;
  return object;
}

PyStream::Object PyStream::create(const Device& device, std::optional<bool> sanitize,
                                  const std::string& suppressions) {
  const std::optional<nb::callable> watcher =
      !sanitize && device.kind() == DeviceKind::cpu ? shared().watcher : std::nullopt;
  const StreamOptions options{
      sanitize.value_or(watcher.has_value()),
      watcher && suppressions.empty() ? shared().watched_suppressions : suppressions,
      /*throws_findings=*/!watcher};
  Object stream = wrap(without_gil([&] { return device.new_stream(options); }));
  if (watcher) (*watcher)(stream);
  return stream;
}

PyStream::~PyStream() {
  const nb::error_scope propagating;
  if (finish(*this)) return;
  try {
    std::thread([last = std::move(*static_cast<Stream*>(this))] {}).detach();
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): the closure has waited.
  }
}

PyStream::Object implicit_stream(const Device& device) {
  auto& streams = shared().implicit_streams;
  if (const auto found = streams.find(device.name()); found != streams.end()) return found->second;
  return streams.try_emplace(device.name(), PyStream::create(device)).first->second;
}

PyStream::Object adopted_stream(const Device& device, std::uintptr_t native_handle) {
  auto& streams = shared().adopted_streams;
  const std::pair key(device.index(), native_handle);
  if (const auto found = streams.find(key); found != streams.end()) return found->second;
  return streams.try_emplace(key, PyStream::wrap(device.adopt_stream(native_handle))).first->second;
}

Exclusive::Exclusive(const void* plan) : plan_(plan) {
  if (std::ranges::count(shared().busy_plans, plan) != 0) {
    throw Error(ErrorKind::invalid_argument,
                "another thread is using this plan; prepare one for each thread");
  }
  shared().busy_plans.push_back(plan);
}

Exclusive::~Exclusive() { std::erase(shared().busy_plans, plan_); }

void bind_handles(nb::module_& module) {
  nb::module_::import_("os").attr("register_at_fork")(
      "after_in_child"_a = nb::cpp_function(forget_streams_of_parent));

  module.def(
      "_watch_streams",
      [](const std::optional<nb::typed<nb::callable, void(PyStream)>>& watcher,
         const std::optional<std::filesystem::path>& suppressions) {
        shared().watcher = watcher;
        shared().watched_suppressions = suppressions.value_or("").string();
        const auto replaced = std::exchange(shared().implicit_streams, {});
      },
      "watcher"_a.none(), "suppressions"_a = nb::none(),
      "Makes each new CPU stream sanitize unless its caller decides, and hands it to `watcher`, "
      "which "
      "alone learns of its findings.");
}

}  // namespace ingot::python
