#pragma once

#include "compiler/cpu/lane_layout.hpp"

namespace ingot::compiler {

inline constexpr llvm::StringLiteral kDriverName = "ingot_kernel";

/// What each vector of threads keeps in scratch memory.
struct FrameSizes {
  std::uint64_t private_bytes = 0;
  std::uint64_t saved_bytes = 0;
};

/// Builds the `protocol::CpuEntry`. For each threadgroup it steps every vector of threads in turn,
/// and does so again until none has stopped at a barrier. Returns the scratch memory that it needs.
std::uint64_t create_driver(llvm::Function& step, const LaneLayout& layout,
                            const FrameSizes& frame);

}  // namespace ingot::compiler
