// Binds a launch's arguments, for direct, traced and checked launches alike.
#pragma once

#include <memory>
#include <memory_resource>
#include <span>
#include <vector>

#include "kernels/argument_block.hpp"
#include "runtime/command.hpp"

namespace ingot::detail {

/// Gives device memory to bytes that have no room in the argument block.
class Stager {
 public:
  /// The memory is for reading, and holds the bytes by the time that the launch runs.
  virtual Operand stage(std::span<const std::byte> bytes) = 0;

 protected:
  ~Stager() = default;
};

/// Every argument of a launch with the memory that it names.
struct BoundLaunch {
  /// The most that either list holds.
  static std::size_t capacity(const Pipeline& pipeline, const Arguments& arguments) {
    return pipeline.bindings.size() + arguments.indirect_uses().size() + 1;
  }

  /// The pipeline has accepted the arguments. `ranges` are those of the indirect uses.
  BoundLaunch(const Pipeline& pipeline, const PipelineKey& key, const protocol::Geometry& geometry,
              const Arguments& given, std::span<const protocol::DeclaredRange> ranges,
              Stager& stager, std::pmr::memory_resource& memory);

  std::pmr::vector<backend::BoundArgument> arguments;
  /// One for each argument, and then one for the table of ranges. Some have no storage.
  std::pmr::vector<Operand> operands;
  std::vector<std::shared_ptr<const void>> held;  ///< What checked code's arguments point to.
  std::uint32_t threadgroup_bytes = 0;
  ArgumentBlock block;
};

/// A launch that can be enqueued again, on other memory.
Command to_command(std::string name, const Pipeline& pipeline, const protocol::Geometry& geometry,
                   const BoundLaunch& launch, std::shared_ptr<backend::Observer> observer,
                   std::vector<std::shared_ptr<const void>> owners);

/// The most bytes that binding these arguments may stage, each padded to `kStagingAlignment`.
std::size_t staging_bytes(const Pipeline& pipeline, const PipelineKey& key,
                          const Arguments& arguments);

inline constexpr std::size_t kStagingAlignment = 256;

}  // namespace ingot::detail
