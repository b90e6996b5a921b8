#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kernels/argument_checks.hpp"
#include "kernels/arguments.hpp"
#include "kernels/function_state.hpp"
#include "kernels/last_launch.hpp"
#include "kernels/pipeline.hpp"
#include "runtime/command.hpp"
#include "runtime/storage.hpp"
#include "runtime/stream_state.hpp"

namespace ingot::detail {

/// Launches one function on one device. It remembers the last pipeline, so while the launch shape,
/// the overlaps, the resources and the sizes of bytes stay in their classes it neither searches nor
/// allocates.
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
  /// Decides whether the code is for the sanitizer, a debugger or a profiler.
  void choose_tools(bool sanitizes);
  /// Checked code costs less where its memory is all written, and small. To know the first, this
  /// waits for the work on fresh memory that the kernel reads.
  [[nodiscard]] const Pipeline& pipeline_for_memory(const Arguments& arguments) const;
  void choose_pipeline(const protocol::Geometry& geometry, const Arguments& arguments);
  void check(const protocol::Geometry& geometry, const Arguments& arguments, Unbound unbound);
  /// Makes room for all that a launch needs, so that the launch itself allocates nothing.
  void reserve(const Arguments& arguments);
  void launch_anew(const StreamState& stream, Recorder* recorder,
                   const protocol::Geometry& geometry, const Arguments& arguments);
  void record(Recorder& recorder, const StreamState& stream, const protocol::Geometry& geometry,
              const Arguments& arguments) const;

  std::shared_ptr<FunctionState> function_;
  DeviceState& device_;
  bool sanitizes_ = false;
  PipelineKey key_;
  /// What the key was made for, once it names a device.
  protocol::Geometry geometry_ = {};
  std::uint32_t byte_slots_ = 0;
  const Pipeline* pipeline_ = nullptr;
  /// Device memory for what does not travel in the argument block.
  std::unique_ptr<Storage> staging_;
  /// Only launches with very many arguments or indirect uses need more than the stack.
  std::vector<std::byte> spare_room_;
  std::vector<protocol::DeclaredRange> ranges_;
  LastLaunch last_;
};

}  // namespace ingot::detail
