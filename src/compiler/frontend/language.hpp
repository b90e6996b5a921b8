#pragma once

#include "protocol/messages.hpp"

namespace ingot::compiler {

/// Of the source that this process parses. Clang's hooks have no other way to be told.
inline protocol::Language parsed_language = protocol::Language::metal_4_0;

}  // namespace ingot::compiler
