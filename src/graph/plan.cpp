#include "graph/plan.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "graph/passes.hpp"
#include "graph/scratch.hpp"
#include "runtime/array_state.hpp"

namespace ingot::detail {
namespace {

/// Copying this much takes about as long as one launch.
constexpr std::size_t kMostRelayedBytes = std::size_t{1} << 20;

/// Copies that involve another device go through the host, so they cannot be recorded.
backend::Device* recorder_for(const DeviceState& device, const Trace& trace) {
  bool can_record = device.backend().can_record();
  for (const TracedStep& step : trace.steps) {
    if (!can_record) break;
    for_each_operand(
        step, [&](const Storage* storage, Effect) { can_record &= &storage->device == &device; });
  }
  return can_record ? &device.backend() : nullptr;
}

}  // namespace

Plan::Plan(const Stream& stream, std::unique_ptr<Trace> trace)
    : stream_(stream),
      trace_(std::move(trace)),
      player_(recorder_for(state_of(stream).device, *trace_)) {
  remove_dead_steps(*trace_);
  fuse_expressions(*trace_);
  remove_dead_steps(*trace_);
  merge_neighbours(*trace_, stream);
  lower_expressions(*trace_, stream);

  for (const Array& input : trace_->inputs) {
    ports_.push_back({storage_of(input), false, state_of(input).begin});
  }
  for (const Array& output : trace_->outputs) {
    const Storage* storage = storage_of(output);
    if (storage->is_placeholder() && port_of(storage) == ports_.size()) {
      ports_.push_back({storage, true});
    }
  }
  add_commands();
}

Plan::~Plan() {
  try {
    calls_.wait_until_finished();
  } catch (const Error&) {
    // There was no memory for a marker.
    try {
      stream_.synchronize();
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): a destructor has nobody to tell.
    }
  }
}

std::size_t Plan::port_of(const Storage* storage) const {
  return std::ranges::find(ports_, storage, &Port::placeholder) - ports_.begin();
}

/// The player's bases are the ports, then the scratch block, then address zero.
void Plan::add_commands() {
  const ScratchLayout scratch = lay_out_scratch(*trace_);
  scratch_bytes_ = scratch.bytes;
  std::vector<Player::Place> places;
  for (TracedStep& step : trace_->steps) {
    auto& command = std::get<Command>(step.work);
    places.clear();
    for (const auto& [storage, offset, effect] : command.operands) {
      if (!storage->is_placeholder()) {
        places.push_back({ports_.size() + 1, storage->address() + offset});
        Effect& strongest = captured_.try_emplace(storage, effect).first->second;
        strongest = std::max(strongest, effect);
      } else if (const auto start = scratch.offsets[trace_->number_of(storage)]) {
        places.push_back({ports_.size(), *start + offset});
      } else {
        places.push_back({port_of(storage), offset});
        ports_[places.back().base].written |= effect == Effect::write;
      }
    }
    player_.add(command.name, std::move(command.enqueue), places);
  }
}

std::vector<Plan::Binding> Plan::bind(List<Array> inputs) const {
  std::vector<Binding> bindings;
  bindings.reserve(ports_.size());
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    const std::size_t shift = inputs[i].byte_offset() - trace_->inputs[i].byte_offset();
    bindings.push_back({inputs[i].buffer(), static_cast<std::ptrdiff_t>(shift)});
  }
  for (const Port& port : std::span(ports_).subspan(inputs.size())) {
    bindings.push_back({allocate_for(stream_, port.placeholder->size)});
  }
  return bindings;
}

bool Plan::should_relay(std::size_t index, std::span<const Binding> bindings) {
  Port& port = ports_[index];
  const std::size_t bytes = port.placeholder->size;
  if (!player_.records() || bytes > kMostRelayedBytes || bytes == port.first_byte) return false;
  if (!port.is_output) {
    // A copy would miss what the call writes to the same memory.
    const Storage& storage = state_of(bindings[index].buffer);
    const auto captured = captured_.find(&storage);
    if (captured != captured_.end() && captured->second == Effect::write) return false;
    for (std::size_t other = 0; other < ports_.size(); ++other) {
      if (ports_[other].written && storage.overlaps(state_of(bindings[other].buffer))) return false;
    }
  }
  const backend::Address before = std::exchange(port.last_address, bindings[index].address());
  if (!port.relay && before != 0 && before != port.last_address) {
    const StreamState& stream = state_of(stream_);
    port.relay = std::make_unique<Storage>(stream.device, bytes, &stream.timeline);
  }
  return port.relay != nullptr;
}

void Plan::record(Recorder& recorder, std::span<const Binding> bindings) const {
  const std::shared_ptr<Storage> scratch = recorder.allocate(scratch_bytes_);
  std::vector<Operand> operands = {{scratch.get(), 0, Effect::write}};
  for (const auto& [storage, effect] : captured_) operands.push_back({storage, 0, effect});
  std::vector<backend::Address> bases;
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    const Effect effect = ports_[i].written ? Effect::write : Effect::read;
    operands.push_back({&state_of(bindings[i].buffer), 0, effect});
    bases.push_back(bindings[i].address());
  }
  bases.insert(bases.end(), {scratch->address(), 0});
  recorder.record({"a compiled function", std::move(operands),
                   [player = player_.plain_copy(), bases](backend::Queue& queue, Addresses) {
                     player->play(queue, bases);
                   }});
}

void Plan::enqueue(std::span<const Binding> bindings) {
  const StreamState& stream = state_of(stream_);
  if (Recorder* recorder = recorder_of(stream)) return record(*recorder, bindings);
  // Taken for each call, so that graphs which are not running hold no memory.
  const Storage scratch(stream.device, scratch_bytes_, &stream.timeline);
  std::vector<Use> uses = {{&calls_, Effect::read}, scratch.use(Effect::write)};
  for (const auto& [storage, effect] : captured_) uses.push_back(storage->use(effect));
  std::vector<backend::Address> bases;
  for (std::size_t i = 0; i < ports_.size(); ++i) {
    uses.push_back(
        state_of(bindings[i].buffer).use(ports_[i].written ? Effect::write : Effect::read));
    const bool relayed = should_relay(i, bindings);
    if (relayed) uses.push_back(ports_[i].relay->use(Effect::write));
    bases.push_back(relayed ? ports_[i].relay->address() : bindings[i].address());
  }
  bases.insert(bases.end(), {scratch.address(), 0});

  std::exception_ptr failure;
  stream.timeline.submit(uses, [&](backend::Queue& queue) {
    const auto copy_relays = [&](bool outputs) {
      for (std::size_t i = 0; i < ports_.size(); ++i) {
        const Port& port = ports_[i];
        if (port.is_output != outputs || bases[i] == bindings[i].address()) continue;
        const backend::Location relay{&stream.device.backend(), bases[i] + port.first_byte};
        const backend::Location array{relay.device, bindings[i].address() + port.first_byte};
        queue.copy(outputs ? array : relay, outputs ? relay : array,
                   port.placeholder->size - port.first_byte);
      }
    };
    try {
      copy_relays(false);
      player_.play(queue, bases, stream.track);
      copy_relays(true);
    } catch (...) {
      // Some steps may be running, so the timeline must still learn which memory they use.
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
}

std::vector<Array> Plan::run(List<Array> inputs) {
  const std::vector<Binding> bindings = bind(inputs);
  enqueue(bindings);
  std::vector<Array> outputs = trace_->outputs;
  for (Array& output : outputs) {
    if (!storage_of(output)->is_placeholder()) continue;
    const auto& [buffer, shift] = bindings[port_of(storage_of(output))];
    output = Array::strided(buffer, output.dtype(), output.shape(), output.strides(),
                            output.byte_offset() + shift);
  }
  return outputs;
}

}  // namespace ingot::detail
