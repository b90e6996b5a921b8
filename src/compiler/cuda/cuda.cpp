#include "compiler/cuda/cuda.hpp"

#include <array>

#include "compiler/failure.hpp"

namespace ingot::compiler {
namespace {

struct Generation {
  unsigned architecture;
  unsigned ptx;
  unsigned driver;  ///< The first that takes this PTX version.
};

/// Newest first. The driver compiles PTX for any later device too.
constexpr std::array kGenerations = std::to_array<Generation>({
    {120, 87, 12080},
    {100, 87, 12080},
    {90, 78, 11080},
    {89, 78, 11080},
    {80, 78, 11080},
    {80, 77, 11070},
    {75, 77, 11070},
    {70, 77, 11070},
});

constexpr unsigned kAmpere = 80;
constexpr unsigned kHopper = 90;
constexpr unsigned kFirstPtxWithMovmatrix = 78;

const Generation& generation_of(const protocol::Target& target) {
  llvm::StringRef name = target.processor;
  unsigned architecture = 0;
  if (name.consume_front("sm_") && !name.consumeInteger(10, architecture)) {
    for (const Generation& generation : kGenerations) {
      if (generation.architecture <= architecture &&
          generation.driver <= target.cuda_driver_version) {
        return generation;
      }
    }
  }
  throw Failure(protocol::Status::limit_exceeded,
                "kernels need compute capability 7.0 and a driver for CUDA 11.7; this is " +
                    target.processor + " with driver " +
                    std::to_string(target.cuda_driver_version));
}

}  // namespace

Optimizer cuda_optimizer(const protocol::Target& target) {
  const Generation& generation = generation_of(target);
  return Optimizer::for_cuda("sm_" + std::to_string(generation.architecture),
                             "+ptx" + std::to_string(generation.ptx));
}

bool has_integer_reductions(const protocol::Target& target) {
  return generation_of(target).architecture >= kAmpere;
}

bool has_tensor_cores(const protocol::Target& target) {
  const Generation& generation = generation_of(target);
  return generation.architecture >= kAmpere && generation.ptx >= kFirstPtxWithMovmatrix;
}

bool has_warpgroups(const protocol::Target& target) {
  return protocol::has_warpgroups(target.processor, target.cuda_driver_version);
}

Optimizer warpgroup_optimizer() { return Optimizer::for_cuda("sm_90a", "+ptx80"); }

bool has_dependent_launch(const protocol::Target& target) {
  return generation_of(target).architecture >= kHopper;
}

}  // namespace ingot::compiler
