#pragma once

#include <memory>
#include <vector>

#include "graph/player.hpp"
#include "graph/trace.hpp"
#include "ingot/compile.hpp"

namespace ingot::detail {

/// A trace that is ready to run. One thread at a time may use it.
class Plan {
 public:
  /// Optimizes the finished trace, and compiles its kernels.
  Plan(const Stream& stream, std::unique_ptr<Trace> trace);
  Plan(const Plan&) = delete;
  Plan& operator=(const Plan&) = delete;
  /// Waits for its calls, since it owns their code.
  ~Plan();

  /// The inputs must be laid out as the trace's examples were.
  std::vector<Array> run(List<Array> inputs);

  [[nodiscard]] const Trace& trace() const { return *trace_; }
  [[nodiscard]] GraphInfo info() const { return {trace_->steps.size(), scratch_bytes_}; }

 private:
  /// An input, or the memory of an output: what lies somewhere else in each call.
  struct Port {
    const Storage* placeholder;
    bool is_output;
    std::size_t first_byte = 0;
    bool written = false;
    backend::Address last_address = 0;
    /// A recording has fixed addresses, so a small array that moves is copied through here.
    std::unique_ptr<Storage> relay = nullptr;
  };

  /// Where a port lies in one call.
  struct Binding {
    Buffer buffer;
    std::ptrdiff_t shift = 0;  ///< From an offset in the placeholder to one in the buffer.

    [[nodiscard]] backend::Address address() const { return state_of(buffer).address() + shift; }
  };

  [[nodiscard]] std::size_t port_of(const Storage* storage) const;
  void add_commands();
  [[nodiscard]] std::vector<Binding> bind(List<Array> inputs) const;
  bool should_relay(std::size_t index, std::span<const Binding> bindings);
  /// For a recorder that is no trace, and so has real memory.
  void record(Recorder& recorder, std::span<const Binding> bindings) const;
  void enqueue(std::span<const Binding> bindings);

  Stream stream_;
  std::unique_ptr<Trace> trace_;
  std::vector<Port> ports_;  ///< The inputs first.
  std::unordered_map<const Storage*, Effect> captured_;
  std::size_t scratch_bytes_ = 0;
  Player player_;
  Uses calls_;
};

}  // namespace ingot::detail
