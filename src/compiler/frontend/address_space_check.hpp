#pragma once

#include "compiler/frontend/unavailable_code.hpp"

namespace ingot::compiler {

/// Reports each pointer that the user's code moves to another address space. Clang lets these pass,
/// since it has `thread` contain the others and a C-style cast do anything.
void check_address_spaces(clang::ASTContext& context, const UnavailableCode& unavailable);

}  // namespace ingot::compiler
