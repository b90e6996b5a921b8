#pragma once

#include <llvm/IR/Function.h>

namespace ingot::compiler {

/// A CPU converts halves as it loads or stores them, but only if the conversion stands in the
/// access's block. Otherwise each register is also split or joined. Guards put every access in a
/// block of its own, so this moves the conversions there.
void convert_at_accesses(llvm::Function& function);

}  // namespace ingot::compiler
