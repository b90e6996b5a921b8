#pragma once

#include <string>
#include <string_view>

namespace ingot::compiler {

/// PTX may store the low bits of a wider register. If a floating-point instruction has set that
/// register, ptxas 13.0 converts its value to an integer instead. This gives each such store an
/// integer copy, which costs no instruction.
std::string with_integer_narrow_stores(std::string_view ptx);

}  // namespace ingot::compiler
