#pragma once

#include <llvm/ADT/StringMap.h>
#include <llvm/ADT/StringRef.h>

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Where each section of the object file lies in the image.
using SectionOffsets = llvm::StringMap<std::uint64_t>;

/// Links an object file into one position-independent block, so that loading it needs no linker.
SectionOffsets link_image(llvm::StringRef object, protocol::Program& program);

}  // namespace ingot::compiler
