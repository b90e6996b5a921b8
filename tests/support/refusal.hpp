#pragma once

#include <gtest/gtest.h>

#include <functional>
#include <ingot/error.hpp>
#include <string_view>

/// Expects the expression to throw an `ingot::Error` of this kind whose message contains `text`.
#define EXPECT_REFUSED(kind, text, ...)                                 \
  EXPECT_TRUE(::ingot::test::is_refused(::ingot::ErrorKind::kind, text, \
                                        [&] { static_cast<void>(__VA_ARGS__); }))

namespace ingot::test {

::testing::AssertionResult is_refused(ErrorKind kind, std::string_view text,
                                      const std::function<void()>& action);

}  // namespace ingot::test
