#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "ingot/array.hpp"
#include "ingot/export.hpp"
#include "ingot/geometry.hpp"
#include "ingot/list.hpp"
#include "ingot/stream.hpp"

namespace ingot {

/// Passes a kernel the stride, in elements, of one input along one axis.
struct StrideBinding {
  std::uint32_t input = 0;
  std::uint32_t axis = 0;
};

/// A launch that updates some of its inputs in place.
///
/// Input `i` binds to buffer `i`. With `N` inputs, buffer `N` is one block of `uint`: the
/// constants, then the strides. The grid counts threads; it and the threadgroup default to 1x1x1.
class INGOT_API AliasingDispatch {
 public:
  /// Output `k` is input `aliases[k]`, after the kernel has written it.
  explicit AliasingDispatch(List<std::uint32_t> aliases);

  /// These two append.
  AliasingDispatch& constants(List<std::uint32_t> values);
  AliasingDispatch& strides(List<StrideBinding> bindings);

  AliasingDispatch& grid(Size threads) noexcept;
  AliasingDispatch& threadgroup(Size threads) noexcept;

  /// Replaces the constants, whose count must not change, and the geometry. If this throws, nothing
  /// changes.
  AliasingDispatch& rebind(List<std::uint32_t> constants, Size grid, Size threadgroup);

  [[nodiscard]] std::span<const std::uint32_t> aliases() const noexcept { return aliases_; }
  [[nodiscard]] std::span<const std::uint32_t> constants() const noexcept { return constants_; }
  [[nodiscard]] std::span<const StrideBinding> strides() const noexcept { return strides_; }
  [[nodiscard]] Size grid() const noexcept { return grid_; }
  [[nodiscard]] Size threadgroup() const noexcept { return threadgroup_; }

 private:
  std::vector<std::uint32_t> aliases_;
  std::vector<std::uint32_t> constants_;
  std::vector<StrideBinding> strides_;
  Size grid_;
  Size threadgroup_;
};

class Function;

namespace detail {

/// Throws `arity` unless the dispatch has this many aliases.
INGOT_API void check_output_count(const AliasingDispatch& dispatch, std::size_t outputs);

template <std::size_t Outputs>
std::array<Array, Outputs> aliased_outputs(List<Array> inputs,
                                           std::span<const std::uint32_t> aliases) {
  return [&]<std::size_t... K>(std::index_sequence<K...>) {
    return std::array<Array, Outputs>{inputs[aliases[K]]...};
  }(std::make_index_sequence<Outputs>());
}

/// The part of `PreparedAliasing` that does not depend on its counts.
class INGOT_API AliasingPlan {
 public:
  AliasingPlan(const Function& function, const Device& device, const AliasingDispatch& dispatch,
               std::size_t inputs);
  AliasingPlan(AliasingPlan&& other) noexcept;
  AliasingPlan& operator=(AliasingPlan&& other) noexcept;
  ~AliasingPlan();

  void rebind(List<std::uint32_t> constants, Size grid, Size threadgroup);
  void dispatch(const Stream& stream, List<Array> inputs);
  [[nodiscard]] std::span<const std::uint32_t> aliases() const noexcept;
  [[nodiscard]] std::string describe() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace detail

/// An aliasing dispatch that is checked and compiled once, and launches without allocating. It runs
/// on any stream of its device. One thread at a time may use it.
template <std::size_t Inputs, std::size_t Outputs>
class PreparedAliasing {
 public:
  /// As `AliasingDispatch::rebind`. Launches already enqueued keep their values.
  void rebind(List<std::uint32_t> constants, Size grid, Size threadgroup) {
    plan_.rebind(constants, grid, threadgroup);
  }

  /// Throws `arity` unless there are `Inputs` inputs.
  std::array<Array, Outputs> dispatch(const Stream& stream, List<Array> inputs) {
    plan_.dispatch(stream, inputs);
    return detail::aliased_outputs<Outputs>(inputs, plan_.aliases());
  }

 private:
  friend class Function;
  template <std::size_t I, std::size_t O>
  friend std::string to_string(const PreparedAliasing<I, O>& plan);
  explicit PreparedAliasing(detail::AliasingPlan plan) noexcept : plan_(std::move(plan)) {}

  detail::AliasingPlan plan_;
};

}  // namespace ingot
