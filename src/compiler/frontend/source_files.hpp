#pragma once

#include <llvm/Support/VirtualFileSystem.h>

#include "compiler/frontend/standard_library.hpp"

namespace ingot::compiler {

/// The files that a compilation sees. With `recorded`, it reads the user's includes from disk, and
/// notes there their text and the other paths that it tried. Without, it has only the source's own
/// copies and the standard library.
llvm::IntrusiveRefCntPtr<llvm::vfs::FileSystem> create_source_files(const protocol::Source& source,
                                                                    const StandardLibrary& library,
                                                                    protocol::Response* recorded);

}  // namespace ingot::compiler
