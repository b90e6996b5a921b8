// Packed formats put their blocks at odd addresses, such as every 18 bytes. A lane reads a block by
// loading the aligned chunks that it lies in, and shifting those into place.
#pragma once

#include <llvm/IR/Instructions.h>

#include <cstdint>
#include <map>

namespace ingot::compiler {

/// Loads at constant distances from each other, in one stretch.
using LoadsByOffset = std::multimap<std::int64_t, llvm::Instruction*>;

/// Whether that is possible, and much faster than merging the loads up to their `likely` alignment.
bool is_worth_realigning(const LoadsByOffset& loads, llvm::Align likely);

/// The chunks reach past the loads' bytes, but never into another page.
void realign(const LoadsByOffset& loads);

}  // namespace ingot::compiler
