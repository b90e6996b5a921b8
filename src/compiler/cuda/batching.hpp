#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// A short kernel is bound by how fast blocks start, and by having few loads under way. This lets
/// one block run several threadgroups that are neighbours along x, and start all their loads first.
/// It sets `Program::threadgroups_per_block`.
void batch_threadgroups(Compilation& compilation);

}  // namespace ingot::compiler
