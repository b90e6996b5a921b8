// Work that names its memory by storage and not by address, so that a trace can hold it back and
// run it later on other memory.
#pragma once

#include <array>
#include <cstddef>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "runtime/storage.hpp"
#include "runtime/stream_state.hpp"

namespace ingot::detail {

struct Operand {
  const Storage* storage;
  std::size_t offset;
  Effect effect;  ///< A write may also read, and may leave some bytes as they were.
};

/// One for each operand, offsets included.
using Addresses = std::span<const backend::Address>;

struct Command {
  std::string name;
  std::vector<Operand> operands;
  /// It may be called many times, and owns whatever else it needs.
  std::function<void(backend::Queue&, Addresses)> enqueue;
};

/// Takes what one thread submits to one stream, in the device's place.
class Recorder : public backend::Interface {
 public:
  /// Memory that the work needs. A trace gives a placeholder.
  virtual std::shared_ptr<Storage> allocate(std::size_t bytes) = 0;
  /// Device memory that holds `bytes` from now on, and that the work only reads.
  virtual std::shared_ptr<Storage> constant(const StreamState& stream,
                                            std::span<const std::byte> bytes);
  /// The caller keeps the operands alive until this returns.
  virtual void record(Command command) = 0;
  /// Throws if the work is held back, since `operation` needs it to run now.
  virtual void check_runs_now(std::string_view operation) const = 0;
};

/// The recorder of the function that the calling thread traces on this stream, or null.
Recorder* trace_of(const StreamState& stream) noexcept;

/// That recorder; or else one that watches this stream while the thread traces another; or else
/// that of a graph that the host captures from the stream; or else null.
Recorder* recorder_of(const StreamState& stream);

/// Sets the calling thread's trace of a stream for a scope. Null lets work through to the device.
class RecordingScope {
 public:
  RecordingScope(const StreamState& stream, Recorder* recorder) noexcept;
  RecordingScope(const RecordingScope&) = delete;
  RecordingScope& operator=(const RecordingScope&) = delete;
  ~RecordingScope();

 private:
  friend Recorder* trace_of(const StreamState& stream) noexcept;
  friend Recorder* recorder_of(const StreamState& stream);

  const StreamState& stream_;
  Recorder* recorder_;
  RecordingScope* outer_;
  std::map<std::uint64_t, std::unique_ptr<Recorder>> other_streams_;  ///< By their ids.
};

/// Calls `submit(uses, enqueue)` with what a timeline needs to run the command.
void unpack(const Command& command, const auto& submit) {
  std::vector<Use> uses;
  std::vector<backend::Address> addresses;
  for (const auto& [storage, offset, effect] : command.operands) {
    uses.push_back(storage->use(effect));
    addresses.push_back(storage->address() + offset);
  }
  submit(uses, [&](backend::Queue& queue) { command.enqueue(queue, addresses); });
}

/// Calls `enqueue(queue, addresses)` in order with other uses of the operands, or records it. It
/// must capture by value.
template <std::size_t Count, class Enqueue>
void submit(const StreamState& stream, std::string_view name,
            const std::array<Operand, Count>& operands, const Enqueue& enqueue) {
  if (Recorder* recorder = recorder_of(stream)) {
    return recorder->record({std::string(name), {operands.begin(), operands.end()}, enqueue});
  }
  std::array<Use, Count> uses;
  std::array<backend::Address, Count> addresses;
  for (std::size_t i = 0; i < Count; ++i) {
    uses[i] = operands[i].storage->use(operands[i].effect);
    addresses[i] = operands[i].storage->address() + operands[i].offset;
  }
  stream.timeline.submit(uses, [&](backend::Queue& queue) {
    profiler::time(stream.track, queue, name, [&] { enqueue(queue, addresses); });
  });
}

}  // namespace ingot::detail
