#pragma once

namespace clang {
class Preprocessor;
}

namespace ingot::compiler {

/// Abandons the request if macros or includes multiply the source beyond reason.
void limit_expansion(clang::Preprocessor& preprocessor);

}  // namespace ingot::compiler
