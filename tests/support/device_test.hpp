#pragma once

#include <gtest/gtest.h>

#include <cstddef>
#include <cstdint>
#include <ingot/ingot.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
/// Declares a suite whose `TEST_P`s run once on each device, as `Suite.Test/cpu` and so on.
#define INGOT_DEVICE_SUITE(Suite)                                                       \
  using Suite = ::ingot::test::DeviceTest;                                              \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::ingot::test::device_names()), \
                           ::ingot::test::device_suffix)
// NOLINTEND(bugprone-macro-parentheses)

namespace ingot::test {

/// Every device that was looked for, so that a missing GPU shows as a skip.
std::vector<std::string> device_names();
std::string device_suffix(const ::testing::TestParamInfo<std::string>& info);

/// Loads `source` after `#include <metal_stdlib>` and `using namespace metal;`, keeping its line
/// numbers.
Library load(std::string_view source, const LibraryOptions& options = {});

/// The text of what `precompile` makes of `source` for an NVIDIA GPU, which needs none.
std::string ptx_of(std::string_view source, const std::string& target = "sm_80");

struct RunOptions {
  Size threads;
  Size threadgroup = 64;
  std::optional<std::size_t> outputs = {};  ///< One per thread if unset.
  MathMode math = MathMode::fast;
  FunctionConstants constants = {};
  std::string kernel = "test";
};

class DeviceTest : public ::testing::TestWithParam<std::string> {
 protected:
  void SetUp() override;

  [[nodiscard]] Device device() const { return stream().device(); }
  [[nodiscard]] const Stream& stream() const { return *stream_; }
  [[nodiscard]] bool is_metal() const {
    return device().kind() == DeviceKind::gpu &&
           device().description().find("sm_") == std::string::npos;
  }
  /// Whether a stray access is sure to give zero and no error, as in Ingot's own, unchecked code.
  [[nodiscard]] bool forgives() const { return !is_metal() && !stream().sanitizes(); }

  template <Element T>
  [[nodiscard]] Array upload(const std::vector<T>& values) const {
    return array<T>(stream(), values);
  }

  /// Loads `source` as `load` does, runs it, and returns its output. The inputs are buffers 0, 1
  /// and so on; the output is the next buffer, and starts as zeros. For example:
  ///
  ///     run<int>("kernel void test(device int* x, device int* y, ...) {...}", x.size(), x)
  template <Element Output, Element... Inputs>
  std::vector<Output> run(std::string_view source, const RunOptions& options,
                          const std::vector<Inputs>&... inputs) const {
    return stream().read<Output>(launch(source, options, {upload(inputs)...}, dtype_of<Output>));
  }

  template <Element Output, Element... Inputs>
  std::vector<Output> run(std::string_view source, std::size_t threads,
                          const std::vector<Inputs>&... inputs) const {
    return run<Output>(source, RunOptions{.threads = threads}, inputs...);
  }

  /// What `run` does, on arrays, for tests that launch one library several times.
  [[nodiscard]] Array launch(const Library& library, const RunOptions& options, List<Array> inputs,
                             DType output) const;
  [[nodiscard]] Array launch(std::string_view source, const RunOptions& options, List<Array> inputs,
                             DType output) const;

 private:
  std::optional<Stream> stream_;
};

}  // namespace ingot::test
