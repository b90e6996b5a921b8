#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// A small grid whose loops load a few bytes in each round waits for memory once in every round.
/// This has those loops prefetch what they will load some rounds later.
void request_rounds_early(Compilation& compilation);

}  // namespace ingot::compiler
