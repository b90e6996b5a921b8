#pragma once

#include <llvm/ADT/StringRef.h>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Links an object file into one position-independent block, so that loading it needs no linker.
void link_image(llvm::StringRef object, protocol::Program& program);

}  // namespace ingot::compiler
