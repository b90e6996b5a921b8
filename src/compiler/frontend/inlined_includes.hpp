#pragma once

#include "compiler/frontend/standard_library.hpp"

namespace ingot::compiler {

/// The source as one text, for Apple's compiler, which has no search path. Each `#include` that
/// the preprocessor follows gives way to its file between `#line`s, unless that is one of Apple's
/// own headers. Nothing else changes, apart from bytes that are not UTF-8.
std::string inline_includes(const protocol::Source& source, const StandardLibrary& library);

/// Replaces bytes that are not UTF-8, which is all that Apple's compiler reads.
std::string as_utf8(std::string text);

}  // namespace ingot::compiler
