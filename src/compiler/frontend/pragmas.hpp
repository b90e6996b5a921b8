#pragma once

namespace clang {
class Preprocessor;
}

namespace ingot::compiler {

/// Makes `#pragma METAL fp` act as Clang's own floating-point pragmas.
void add_metal_pragmas(clang::Preprocessor& preprocessor);

}  // namespace ingot::compiler
