#pragma once

#include <clang/Basic/TargetInfo.h>

namespace ingot::compiler {

/// The machine that MSL describes, whichever device will run the code. Its default address space,
/// which stands for `thread`, contains the others, so implicit constructors and operators work on
/// objects anywhere. All of them become address space 0 in IR. Sizes are those of `base`.
clang::TargetInfo* create_metal_target(const clang::TargetInfo& base);

}  // namespace ingot::compiler
