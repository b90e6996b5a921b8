#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/argument_checks.hpp"
#include "kernels/arguments.hpp"
#include "kernels/function_state.hpp"
#include "kernels/pipeline.hpp"
#include "runtime/command.hpp"
#include "runtime/storage.hpp"
#include "runtime/stream_state.hpp"

namespace ingot::detail {

/// Launches one function on one device. It remembers the last pipeline, so while the launch shape,
/// the overlaps and the sizes of bytes stay in their classes it neither searches nor allocates.
class Launcher {
 public:
  Launcher(std::shared_ptr<FunctionState> function, DeviceState& device);

  /// Compiles and checks as `launch` would.
  void prepare(const protocol::Geometry& geometry, const Arguments& arguments, Unbound unbound);
  void launch(const StreamState& stream, const protocol::Geometry& geometry,
              const Arguments& arguments);

  /// Names the kernel and the device.
  [[nodiscard]] std::string describe() const {
    return "'" + function_->name() + "' on " + device_.name;
  }

 private:
  void choose_pipeline(const protocol::Geometry& geometry, const Arguments& arguments);
  void check(const protocol::Geometry& geometry, const Arguments& arguments, Unbound unbound);
  /// Makes room for all that a launch needs, so that the launch itself allocates nothing.
  void reserve(const Arguments& arguments);
  [[nodiscard]] bool is_staged(const Slot& slot, std::uint32_t index) const;
  void record(Recorder& recorder, const StreamState& stream, const protocol::Geometry& geometry,
              const Arguments& arguments) const;
  void reserve_staging(const Arguments& arguments);
  void reserve_ranges(std::size_t count);
  std::span<const Use> with_indirect_uses(std::span<const Use> direct, const Arguments& arguments);

  std::shared_ptr<FunctionState> function_;
  DeviceState& device_;
  PipelineKey key_;
  /// What the key was made for, once it names a device.
  protocol::Geometry geometry_ = {};
  std::uint32_t byte_slots_ = 0;
  const Pipeline* pipeline_ = nullptr;
  /// Device memory for bytes that do not fit the argument block.
  std::unique_ptr<Storage> staging_;
  /// Only launches with indirect uses need these, since only their count is unbounded.
  std::vector<Use> all_uses_;
  std::vector<backend::Address> indirect_addresses_;
  std::vector<protocol::DeclaredRange> ranges_;
  std::unique_ptr<Storage> range_table_;  ///< The device's copy of those.
};

}  // namespace ingot::detail
