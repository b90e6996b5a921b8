// Which code a precompiled library is given, and which of it suits a launch.
#pragma once

#include <string>
#include <vector>

#include "protocol/archive.hpp"

namespace ingot::detail {

/// For each processor, a few launch shapes that between them run any launch. Throws
/// `invalid_argument` for a processor that is not known.
std::vector<protocol::Target> portable_targets(const std::vector<std::string>& processors);

/// The fastest that can run in place of code made for `wanted`, or null.
const protocol::StoredProgram* best_program(const std::vector<protocol::StoredProgram>& programs,
                                            const protocol::Target& wanted);

}  // namespace ingot::detail
