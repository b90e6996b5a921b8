#include "runtime/command.hpp"

#include <set>

#include "runtime/capture.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

thread_local RecordingScope* innermost_scope = nullptr;

/// Work on a stream other than the traced one would run once, and then be left out of every call.
/// That is right only for work that gives a new array its first values from constants.
class OtherStream final : public Recorder {
 public:
  explicit OtherStream(const StreamState& stream) : stream_(stream) {}

  std::shared_ptr<Storage> allocate(std::size_t bytes) override {
    return *untouched_.insert(std::make_shared<Storage>(stream_.device, bytes, &stream_.timeline))
                .first;
  }

  std::shared_ptr<Storage> constant(const StreamState& stream,
                                    std::span<const std::byte> bytes) override {
    return *untouched_.insert(Recorder::constant(stream, bytes)).first;
  }

  void record(Command command) override {
    std::vector<std::shared_ptr<Storage>> touched;
    for (const Operand& operand : command.operands) {
      operand.storage->check_is_real();
      touched.push_back(std::const_pointer_cast<Storage>(operand.storage->shared_from_this()));
      if (untouched_.contains(touched.back())) continue;
      fail(ErrorKind::invalid_trace,
           "'{}' is enqueued on stream {} while a function is traced on another, so it would run "
           "only once; use the function's own stream, or do this before calling it",
           command.name, stream_.id);
    }
    for (const auto& storage : touched) untouched_.erase(storage);
    unpack(command,
           [&](const auto& uses, const auto& enqueue) { stream_.timeline.submit(uses, enqueue); });
    // The command owns its code.
    stream_.timeline.synchronize();
  }

  void check_runs_now(std::string_view /*operation*/) const override {}

 private:
  const StreamState& stream_;
  std::set<std::shared_ptr<Storage>> untouched_;
};

}  // namespace

std::shared_ptr<Storage> Recorder::constant(const StreamState& stream,
                                            std::span<const std::byte> bytes) {
  if (stream.timeline.is_captured()) return upload_beside_capture(stream.device, bytes);
  auto storage = std::make_shared<Storage>(stream.device, bytes.size(), &stream.timeline);
  stream.timeline.submit(std::array{storage->use(Effect::write)},
                         [&](backend::Queue& queue) { queue.upload(storage->address(), bytes); });
  return storage;
}

Recorder* trace_of(const StreamState& stream) noexcept {
  for (const RecordingScope* scope = innermost_scope; scope != nullptr; scope = scope->outer_) {
    if (&scope->stream_ == &stream) return scope->recorder_;
  }
  return nullptr;
}

Recorder* recorder_of(const StreamState& stream) {
  if (RecordingScope* scope = innermost_scope) {
    if (&scope->stream_ == &stream || trace_of(stream) != nullptr) return trace_of(stream);
    if (scope->recorder_ == nullptr) return nullptr;
    std::unique_ptr<Recorder>& other = scope->other_streams_[stream.id];
    if (!other) other = std::make_unique<OtherStream>(stream);
    return other.get();
  }
  if (!stream.timeline.is_exposed()) return nullptr;
  if (stream.timeline.is_captured()) return stream.capture.get();
  // A host that only launches on its own streams never waits through Ingot, which does this too.
  stream.device.backend().release_destroyed_graphs();
  return nullptr;
}

RecordingScope::RecordingScope(const StreamState& stream, Recorder* recorder) noexcept
    : stream_(stream), recorder_(recorder), outer_(innermost_scope) {
  innermost_scope = this;
}

RecordingScope::~RecordingScope() { innermost_scope = outer_; }

}  // namespace ingot::detail
