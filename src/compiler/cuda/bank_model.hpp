// How long a warp's access keeps the banks busy. These are guesses, and a wrong one costs only
// speed.
#pragma once

#include <llvm/IR/Instruction.h>

#include <array>
#include <cstdint>

#include "protocol/limits.hpp"

namespace ingot::compiler {

using LaneAddresses = std::array<std::uint64_t, protocol::kSimdWidth>;

/// Those of a load or store in the first warp, in the first round of every loop.
LaneAddresses guess_addresses(llvm::Instruction& access);

/// The cycles that it takes for each lane to move `bytes`.
std::size_t count_turns(const LaneAddresses& addresses, std::uint64_t bytes);

}  // namespace ingot::compiler
