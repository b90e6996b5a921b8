#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "body/kernel_state.hpp"
#include "ingot/body_kernel.hpp"
#include "kernels/launcher.hpp"
#include "ops/elementwise/filler.hpp"

namespace ingot::detail {

/// Launches a body-only kernel with fixed outputs, geometry and template arguments. It remembers
/// the last variant, so while the inputs keep their signature it neither searches nor allocates.
class BodyLauncher {
 public:
  /// Compiles for inputs like these.
  BodyLauncher(std::shared_ptr<BodyKernelState> kernel, DeviceState& device, List<ArraySpec> inputs,
               const BodyDispatch& dispatch);

  std::vector<Array> launch(const Stream& stream, List<Array> inputs);
  void launch_into(const Stream& stream, List<Array> inputs, List<Array> outputs);

  [[nodiscard]] std::string describe() const;

 private:
  void select_variant();
  /// Where an input lies among a call's arrays. A scalar lies beyond them.
  [[nodiscard]] std::size_t position_of(std::size_t input) const;
  [[nodiscard]] bool needs_copy(std::size_t input, const Array& array) const;
  /// Binds the shapes and ranks, and makes room for the rest.
  template <class ShapeOf>
  void prepare(const ShapeOf& shape_of);

  void check_device(std::string_view argument, const Array& array) const;
  void check_input(const BodyInput& declared, const Array& input) const;
  /// Refuses whatever `enqueue` would, so that a refused call enqueues nothing.
  void accept(const Stream& stream, List<Array> inputs);
  void enqueue(const Stream& stream, List<Array> inputs, List<Array> outputs);

  std::shared_ptr<BodyKernelState> kernel_;
  DeviceState& device_;
  Signature signature_;
  protocol::Geometry geometry_;
  std::vector<ArraySpec> outputs_;
  std::vector<ScalarInput> scalars_;
  std::vector<std::size_t> array_inputs_;
  std::vector<Filler> fillers_;  ///< One for each output, or none without an init value.

  const BodyVariant* variant_ = nullptr;  ///< Null until it has been looked up for `signature_`.
  std::optional<Launcher> launcher_;
  Arguments arguments_;
};

}  // namespace ingot::detail
