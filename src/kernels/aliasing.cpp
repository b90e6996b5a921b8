#include "ingot/aliasing.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "ingot/function.hpp"
#include "ingot/print.hpp"
#include "kernels/geometry.hpp"
#include "kernels/launcher.hpp"
#include "runtime/array_state.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::Arguments;
using detail::fail;
using detail::make_geometry;
using detail::state_of;

/// The words in the block of constants and strides.
std::size_t word_count(const AliasingDispatch& dispatch) {
  return dispatch.constants().size() + dispatch.strides().size();
}

void check_constant_count(const AliasingDispatch& dispatch, std::size_t count) {
  if (count != dispatch.constants().size()) {
    fail(ErrorKind::invalid_dispatch, "rebind was given {} constants, but the dispatch has {}",
         count, dispatch.constants().size());
  }
}

void check_indices(const AliasingDispatch& dispatch, std::size_t inputs) {
  const std::span<const std::uint32_t> aliases = dispatch.aliases();
  if (inputs == 0) fail(ErrorKind::invalid_dispatch, "an aliasing dispatch needs an input");
  if (aliases.empty()) fail(ErrorKind::invalid_dispatch, "an aliasing dispatch needs an alias");
  if (const std::size_t slots = inputs + (word_count(dispatch) != 0 ? 1 : 0);
      slots > protocol::kBufferSlots) {
    fail(ErrorKind::limit_exceeded, "the aliasing dispatch needs {} buffer slots, but Metal has {}",
         slots, protocol::kBufferSlots);
  }
  for (const std::uint32_t alias : aliases) {
    if (alias >= inputs) {
      fail(ErrorKind::invalid_dispatch, "an output aliases input {}, but there are {} inputs",
           alias, inputs);
    }
    if (std::ranges::count(aliases, alias) > 1) {
      fail(ErrorKind::invalid_dispatch, "the alias of input {} is repeated", alias);
    }
  }
  for (const StrideBinding& binding : dispatch.strides()) {
    if (binding.input >= inputs) {
      fail(ErrorKind::invalid_dispatch, "a stride binding names input {}, but there are {} inputs",
           binding.input, inputs);
    }
  }
}

std::uint32_t bound_stride(const StrideBinding& binding, const detail::ArrayState& input) {
  if (binding.axis >= input.strides.size()) {
    fail(ErrorKind::invalid_dispatch, "a stride binding names axis {} of input {}, of shape {}",
         binding.axis, binding.input, to_string(input.shape));
  }
  const std::int64_t stride = input.strides[binding.axis];
  if (!std::in_range<std::uint32_t>(stride)) {
    fail(ErrorKind::integer_overflow, "stride {} of input {} on axis {} does not fit a uint",
         stride, binding.input, binding.axis);
  }
  return static_cast<std::uint32_t>(stride);
}

std::span<std::byte> bind_words(Arguments& arguments, const AliasingDispatch& dispatch,
                                std::size_t inputs) {
  if (word_count(dispatch) == 0) return {};
  return arguments.bind_bytes(inputs, word_count(dispatch) * sizeof(std::uint32_t));
}

void bind_inputs(Arguments& arguments, const AliasingDispatch& dispatch, List<Array> inputs) {
  for (const std::uint32_t alias : dispatch.aliases()) {
    if (state_of(inputs[alias]).broadcast) {
      fail(ErrorKind::invalid_dispatch, "input {} is aliased as an output, but is a broadcast view",
           alias);
    }
  }
  for (std::uint32_t index = 0; index < inputs.size(); ++index) {
    arguments.bind_shaped(index, inputs[index]);
  }
  std::byte* next = bind_words(arguments, dispatch, inputs.size()).data();
  const auto append = [&](std::uint32_t word) {
    std::memcpy(next, &word, sizeof word);
    next += sizeof word;
  };
  for (const std::uint32_t constant : dispatch.constants()) append(constant);
  for (const StrideBinding& binding : dispatch.strides()) {
    append(bound_stride(binding, state_of(inputs[binding.input])));
  }
}

}  // namespace

AliasingDispatch::AliasingDispatch(List<std::uint32_t> aliases)
    : aliases_(aliases.begin(), aliases.end()) {}

AliasingDispatch& AliasingDispatch::constants(List<std::uint32_t> values) {
  constants_.insert(constants_.end(), values.begin(), values.end());
  return *this;
}

AliasingDispatch& AliasingDispatch::strides(List<StrideBinding> bindings) {
  strides_.insert(strides_.end(), bindings.begin(), bindings.end());
  return *this;
}

AliasingDispatch& AliasingDispatch::grid(Size threads) noexcept {
  grid_ = threads;
  return *this;
}

AliasingDispatch& AliasingDispatch::threadgroup(Size threads) noexcept {
  threadgroup_ = threads;
  return *this;
}

AliasingDispatch& AliasingDispatch::rebind(List<std::uint32_t> constants, Size grid,
                                           Size threadgroup) {
  check_constant_count(*this, constants.size());
  make_geometry(Threads(grid), threadgroup);
  // Not std::copy: the caller may pass this dispatch's own constants back.
  for (std::size_t i = 0; i < constants.size(); ++i) constants_[i] = constants[i];
  grid_ = grid;
  threadgroup_ = threadgroup;
  return *this;
}

std::string to_string(const AliasingDispatch& dispatch) {
  std::vector<std::string> strides;
  for (const auto& [input, axis] : dispatch.strides())
    strides.push_back(fmt::format("({}, {})", input, axis));
  return fmt::format(
      "AliasingDispatch(aliases=[{}], grid={}, threadgroup={}, constants=[{}], strides=[{}])",
      fmt::join(dispatch.aliases(), ", "), to_string(dispatch.grid()),
      to_string(dispatch.threadgroup()), fmt::join(dispatch.constants(), ", "),
      fmt::join(strides, ", "));
}

void Function::enqueue_aliasing(const Stream& stream, List<Array> inputs,
                                const AliasingDispatch& dispatch) const {
  check_indices(dispatch, inputs.size());
  const protocol::Geometry geometry =
      make_geometry(Threads(dispatch.grid()), dispatch.threadgroup());
  Arguments arguments;
  bind_inputs(arguments, dispatch, inputs);
  detail::Launcher(state_, state_of(stream).device).launch(state_of(stream), geometry, arguments);
}

std::vector<Array> Function::dispatch_aliasing(const Stream& stream, List<Array> inputs,
                                               const AliasingDispatch& dispatch) const {
  enqueue_aliasing(stream, inputs, dispatch);
  std::vector<Array> outputs;
  outputs.reserve(dispatch.aliases().size());
  for (const std::uint32_t alias : dispatch.aliases()) outputs.push_back(inputs[alias]);
  return outputs;
}

namespace detail {

void check_output_count(const AliasingDispatch& dispatch, std::size_t outputs) {
  // With no alias at all the dispatch itself is at fault, which `check_indices` reports.
  if (!dispatch.aliases().empty() && dispatch.aliases().size() != outputs) {
    fail(ErrorKind::arity, "{} outputs were asked for, but the dispatch has {} aliases", outputs,
         dispatch.aliases().size());
  }
}

struct AliasingPlan::State {
  AliasingDispatch dispatch;
  std::size_t inputs;
  Launcher launcher;
  protocol::Geometry geometry = {};
  Arguments arguments = {};

  void adopt(const protocol::Geometry& sizes) {
    // The last launch's inputs may be gone by now.
    for (std::uint32_t index = 0; index < inputs; ++index) {
      arguments.mark(index, Slot::Kind::promised);
    }
    launcher.prepare(sizes, arguments, Unbound::refused);
    geometry = sizes;
  }
};

AliasingPlan::AliasingPlan(const Function& function, const Device& device,
                           const AliasingDispatch& dispatch, std::size_t inputs)
    : state_(std::make_unique<State>(
          State{dispatch, inputs, Launcher(Access::pointer(function), state_of(device))})) {
  check_indices(dispatch, inputs);
  bind_words(state_->arguments, dispatch, inputs);
  state_->adopt(make_geometry(Threads(dispatch.grid()), dispatch.threadgroup()));
}

AliasingPlan::AliasingPlan(AliasingPlan&& other) noexcept = default;
AliasingPlan& AliasingPlan::operator=(AliasingPlan&& other) noexcept = default;
AliasingPlan::~AliasingPlan() = default;

void AliasingPlan::rebind(List<std::uint32_t> constants, Size grid, Size threadgroup) {
  AliasingDispatch& dispatch = state_->dispatch;
  check_constant_count(dispatch, constants.size());
  if (grid != dispatch.grid() || threadgroup != dispatch.threadgroup()) {
    state_->adopt(make_geometry(Threads(grid), threadgroup));
  }
  dispatch.rebind(constants, grid, threadgroup);
}

void AliasingPlan::dispatch(const Stream& stream, List<Array> inputs) {
  if (inputs.size() != state_->inputs) {
    fail(ErrorKind::arity, "the plan takes {} inputs, but {} were given", state_->inputs,
         inputs.size());
  }
  bind_inputs(state_->arguments, state_->dispatch, inputs);
  state_->launcher.launch(state_of(stream), state_->geometry, state_->arguments);
}

std::string AliasingPlan::describe() const {
  return fmt::format("PreparedAliasing({}, {})", state_->launcher.describe(),
                     to_string(state_->dispatch));
}

std::span<const std::uint32_t> AliasingPlan::aliases() const noexcept {
  return state_->dispatch.aliases();
}

}  // namespace detail
}  // namespace ingot
