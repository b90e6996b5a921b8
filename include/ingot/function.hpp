#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "ingot/aliasing.hpp"
#include "ingot/array.hpp"
#include "ingot/device.hpp"
#include "ingot/dispatch.hpp"
#include "ingot/export.hpp"
#include "ingot/list.hpp"
#include "ingot/reflection.hpp"
#include "ingot/stream.hpp"

namespace ingot {

namespace detail {
class FunctionState;
}  // namespace detail

/// A kernel with values for its function constants. It compiles for a device when it is first
/// prepared or dispatched there. It may outlive its library, and any thread may use it.
///
/// A dispatch captures its geometry, bytes and constants at the call and returns without waiting.
class INGOT_API Function {
 public:
  [[nodiscard]] const std::string& name() const noexcept;
  /// The kernel's arguments and constants. The first call runs the compiler.
  [[nodiscard]] const KernelInfo& info() const;
  /// What it uses under its constants, on any device. The first call runs the compiler, and throws
  /// what a dispatch would for bad source or a missing constant.
  [[nodiscard]] const KernelUsage& usage() const;
  /// The threadgroup memory that the kernel declares and uses. It compiles for that device.
  [[nodiscard]] std::size_t static_threadgroup_bytes(const Device& device) const;
  /// Nonzero, and the same for equal specializations of one library's kernel.
  [[nodiscard]] std::uintptr_t native_handle() const noexcept;

  void dispatch(const Stream& stream, const Dispatch& dispatch) const;
  /// The same, with the grid taken from three `uint32` counts of threadgroups that earlier work
  /// may write. It waits for that work, since code depends on the grid. A count of 0 runs nothing.
  void dispatch_indirect(const Stream& stream, Dispatch dispatch, const Array& threadgroups) const;
  /// Compiles now. Buffers may be bound later; bind bytes first, as the code depends on their
  /// slots.
  [[nodiscard]] PreparedDispatch prepare(const Device& device, Dispatch dispatch) const;

  /// Returns the aliased inputs, which the kernel updates in place.
  std::vector<Array> dispatch_aliasing(const Stream& stream, List<Array> inputs,
                                       const AliasingDispatch& dispatch) const;

  /// Throws `arity` unless the dispatch has `Outputs` aliases.
  template <std::size_t Outputs>
  std::array<Array, Outputs> dispatch_aliasing(const Stream& stream, List<Array> inputs,
                                               const AliasingDispatch& dispatch) const {
    detail::check_output_count(dispatch, Outputs);
    enqueue_aliasing(stream, inputs, dispatch);
    return detail::aliased_outputs<Outputs>(inputs, dispatch.aliases());
  }

  template <std::size_t Inputs, std::size_t Outputs>
  [[nodiscard]] PreparedAliasing<Inputs, Outputs> prepare_aliasing(
      const Device& device, const AliasingDispatch& dispatch) const {
    detail::check_output_count(dispatch, Outputs);
    return PreparedAliasing<Inputs, Outputs>(detail::AliasingPlan(*this, device, dispatch, Inputs));
  }

 private:
  friend struct detail::Access;
  explicit Function(std::shared_ptr<detail::FunctionState> state) noexcept
      : state_(std::move(state)) {}

  void enqueue_aliasing(const Stream& stream, List<Array> inputs,
                        const AliasingDispatch& dispatch) const;

  std::shared_ptr<detail::FunctionState> state_;
};

}  // namespace ingot
