#include "runtime/command.hpp"

namespace ingot::detail {
namespace {

thread_local const RecordingScope* innermost_scope = nullptr;

}  // namespace

Recorder* recorder_of(const StreamState& stream) noexcept {
  for (const RecordingScope* scope = innermost_scope; scope != nullptr; scope = scope->outer_) {
    if (&scope->stream_ == &stream) return scope->recorder_;
  }
  return nullptr;
}

RecordingScope::RecordingScope(const StreamState& stream, Recorder* recorder) noexcept
    : stream_(stream), recorder_(recorder), outer_(innermost_scope) {
  innermost_scope = this;
}

RecordingScope::~RecordingScope() { innermost_scope = outer_; }

std::shared_ptr<Storage> upload_constant(const StreamState& stream,
                                         std::span<const std::byte> bytes) {
  auto storage = std::make_shared<Storage>(stream.device, bytes.size(), &stream.timeline);
  stream.timeline.submit(std::array{storage->use(Effect::write)},
                         [&](backend::Queue& queue) { queue.upload(storage->address(), bytes); });
  return storage;
}

}  // namespace ingot::detail
