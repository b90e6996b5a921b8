#pragma once

#include "compiler/compilation.hpp"

namespace ingot::compiler {

/// A product reorders the rows of a fragment with two shuffles for each pair of words. If those
/// words were just loaded from memory that nothing writes, each lane loads what it would be sent
/// instead.
void load_shuffled_words(Compilation& compilation);

}  // namespace ingot::compiler
