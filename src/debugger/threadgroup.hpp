#pragma once

#include <memory>
#include <vector>

#include "backends/cpu/stopper.hpp"
#include "protocol/debugging.hpp"

namespace ingot::debugger {

struct DebuggedLaunch {
  protocol::Geometry geometry;
  void* const* arguments;
  void* threadgroup_memory;
  std::uint32_t globals_bytes;
  protocol::Extent chosen_thread;
  const backend::cpu::Image& chosen_image;
  const backend::cpu::Image& other_image;
};

struct Fiber;

/// Runs a launch's threadgroups one at a time, as `protocol/debugging.hpp` describes.
class Threadgroup {
 public:
  explicit Threadgroup(const DebuggedLaunch& launch);
  ~Threadgroup();

  /// The functions that the code calls.
  static std::span<const backend::cpu::Image::Import> imports();

  void run(std::uint64_t number, const backend::cpu::Stopper& stopper);

 private:
  /// Returns how many threads it has.
  std::size_t start(std::uint64_t number);
  /// Lets the lanes that are furthest behind go on. False if they wait at a barrier, or if none is
  /// left.
  bool step(std::span<Fiber> lanes, bool passes_barrier);

  const DebuggedLaunch launch_;
  backend::cpu::Pages stacks_;
  std::vector<Fiber> fibers_;
  std::uint64_t atomic_steps_ = 0;
};

}  // namespace ingot::debugger
