// The calling convention between generated code and the CPU and CUDA back ends.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace ingot::protocol {

inline constexpr std::uint32_t kSimdWidth = 32;
inline constexpr std::uint32_t kMaxThreadsPerThreadgroup = 1024;
inline constexpr std::uint32_t kMaxThreadgroupBytes = 32 * 1024;
inline constexpr std::uint32_t kBufferSlots = 31;
inline constexpr std::uint32_t kTextureSlots = 128;
inline constexpr std::uint32_t kSamplerSlots = 16;
/// Threadgroup memory that the standard library may use beyond that. Only Hopper has room for all.
inline constexpr std::uint32_t kMaxWorkspaceBytes = 192 * 1024;
inline constexpr std::uint32_t kMaxInlineBytes = 4096;
inline constexpr std::uint32_t kMaxConstantIndex = 65535;

using Extent = std::array<std::uint32_t, 3>;

/// The most along each axis by itself.
inline constexpr Extent kLargestThreadgroup = {kMaxThreadsPerThreadgroup, kMaxThreadsPerThreadgroup,
                                               kMaxThreadsPerThreadgroup};

/// The start of every argument block. `Program` says where the rest of the block's fields lie.
struct Geometry {
  Extent threads;
  Extent threadgroup;
  Extent threadgroups;  ///< `threads / threadgroup`, rounded up.

  friend bool operator==(const Geometry&, const Geometry&) = default;
};

/// A kernel that starts early on a GPU finds a word here, which the back end sets. If it is not
/// zero, the kernel runs beside the last one, and only its end waits for that one's.
inline constexpr std::uint32_t kBesideLastOffset = sizeof(Geometry);

inline constexpr std::uint32_t kArgumentBlockAlignment = 32;

/// The storage that a buffer argument lies in. Guarded code touches nothing outside it.
struct AddressRange {
  std::uint64_t begin;
  std::uint64_t end;
};

/// Storage that a kernel may reach through an address in an argument buffer.
struct DeclaredRange {
  AddressRange range;
  std::uint64_t is_writable;
};

/// Names an array of those in device memory. They are sorted, and do not overlap.
struct RangeTable {
  std::uint64_t address;
  std::uint64_t count;
};

struct CpuShape {
  /// A threadgroup's width, rounded up to a power of two and capped at the SIMD width.
  std::uint32_t row_width = 0;

  friend bool operator==(const CpuShape&, const CpuShape&) = default;
};

struct CudaShape {
  /// A bound on a threadgroup's threads, which sets each thread's share of the registers.
  std::uint32_t max_threads = 0;
  /// The sizes exceed CUDA's. Launch blocks of (threadgroup volume, 1, 1) on any grid that has at
  /// least as many blocks as there are threadgroups. Otherwise launch the sizes as they are.
  bool folded = false;
  /// The grid is so small that starting it early is worth a slower start of each block, and that it
  /// needs a block for each threadgroup to fill the GPU.
  bool brief = false;

  friend bool operator==(const CudaShape&, const CudaShape&) = default;
};

/// What generated code may assume about a launch. Code is specialized on these few classes and not
/// on sizes, so that changing a grid seldom compiles anything.
struct LaunchShape {
  /// In every threadgroup, each aligned run of this many threads lies in one row. A power of two.
  std::uint32_t row_lanes = 1;
  /// The largest power of two, up to the SIMD width, that divides the dispatched width.
  std::uint32_t width_alignment = 1;
  /// Threadgroups extend along x only.
  bool one_row = false;
  /// Every threadgroup has the dispatched size, and that is a whole number of SIMD-groups.
  bool whole = false;
  /// Each device fills in only its own.
  CpuShape cpu = {};
  CudaShape cuda = {};

  friend bool operator==(const LaunchShape&, const LaunchShape&) = default;
};

/// What `CudaShape::folded` says.
inline bool exceeds_cuda_sizes(const Geometry& geometry) {
  constexpr std::uint32_t kMaxBlocksX = (1U << 31) - 1;
  constexpr std::uint32_t kMaxBlocksYZ = 65535;
  constexpr std::uint32_t kMaxBlockDepth = 64;
  return geometry.threadgroups[0] > kMaxBlocksX || geometry.threadgroups[1] > kMaxBlocksYZ ||
         geometry.threadgroups[2] > kMaxBlocksYZ || geometry.threadgroup[2] > kMaxBlockDepth;
}

/// What `CudaShape::brief` says of a launch that is not folded.
inline bool is_brief(const Geometry& geometry) {
  constexpr std::uint64_t kMostBlocks = 2048;
  const auto [x, y, z] = geometry.threadgroups;
  return std::uint64_t{x} * y * z <= kMostBlocks;
}

/// Whether four SIMD-groups of a GPU can multiply as one, by `wgmma`.
inline bool has_warpgroups(std::string_view processor, std::uint32_t cuda_driver_version) {
  return processor == "sm_90" && cuda_driver_version >= 12000;
}

LaunchShape cpu_launch_shape(const Geometry& geometry);
LaunchShape cuda_launch_shape(const Geometry& geometry);

/// Runs threadgroups [first, end), numbered with x fastest. `scratch` is the calling thread's own,
/// holds `CpuProgram::scratch_bytes` and needs no initialization. `continues` may be 1 if it is as
/// another range of the same launch left it, and is otherwise 0.
using CpuEntry = void (*)(const void* arguments, std::uint64_t first, std::uint64_t end,
                          void* scratch, std::uint32_t continues);
inline constexpr std::uint32_t kScratchAlignment = 128;

}  // namespace ingot::protocol
