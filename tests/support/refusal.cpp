#include "support/refusal.hpp"

namespace ingot::test {

::testing::AssertionResult is_refused(ErrorKind kind, std::string_view text,
                                      const std::function<void()>& action) {
  try {
    action();
  } catch (const Error& error) {
    if (error.kind() == kind && std::string_view(error.what()).find(text) != std::string::npos) {
      return ::testing::AssertionSuccess();
    }
    return ::testing::AssertionFailure()
           << "expected " << to_string(kind) << " mentioning \"" << text << "\", but got "
           << to_string(error.kind()) << ": " << error.what();
  }
  return ::testing::AssertionFailure() << "expected " << to_string(kind) << ", but nothing threw";
}

}  // namespace ingot::test
