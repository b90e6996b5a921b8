// Random arrays, with copies in double on the host for references to compute from. Nothing here
// calls an operation.
#pragma once

#include <gtest/gtest.h>

#include <array>
#include <cstdint>
#include <functional>
#include <ingot/ingot.hpp>
#include <limits>
#include <random>
#include <vector>

#include "support/device_test.hpp"
#include "support/refusal.hpp"

// NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name.
/// As `INGOT_DEVICE_SUITE`, with `OperationTest` as the fixture.
#define INGOT_OPERATION_SUITE(Suite)                                                    \
  using Suite = ::ingot::test::OperationTest;                                           \
  INSTANTIATE_TEST_SUITE_P(, Suite, ::testing::ValuesIn(::ingot::test::device_names()), \
                           ::ingot::test::device_suffix)
// NOLINTEND(bugprone-macro-parentheses)

namespace ingot::test {

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();
inline constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

using Index = std::vector<std::int64_t>;

inline constexpr std::array kFloats = {DType::float32, DType::float16, DType::bfloat16};
inline constexpr std::array kIntegers = {DType::int8,  DType::uint8,  DType::int16, DType::uint16,
                                         DType::int32, DType::uint32, DType::int64, DType::uint64};
inline constexpr std::array kDTypes = {
    DType::boolean, DType::int8,  DType::uint8,  DType::int16,   DType::uint16,   DType::int32,
    DType::uint32,  DType::int64, DType::uint64, DType::float16, DType::bfloat16, DType::float32};

/// Row-major values.
struct Host {
  Shape shape;
  std::vector<double> values;

  /// Broadcasts: extra leading indices, and those on axes of length 1, are ignored.
  double operator()(List<std::int64_t> index) const;
};

/// Calls `element` for each index, in row-major order.
Host tabulate(const Shape& shape, const std::function<double(const Index&)>& element);

/// The nearest value that a float dtype holds; integers truncate and wrap.
double rounded(double value, DType dtype);

/// The distance from 1 to the next value; 0 for integers.
double epsilon(DType dtype);

enum class Layout : std::uint8_t {
  contiguous,
  strided,    ///< Permuted, stepped, reversed and offset at random.
  broadcast,  ///< As `strided`, and some axes have stride 0.
};

/// An array and its values.
struct Sample : Host {
  Array array;
};

struct Draw {
  Layout layout = Layout::contiguous;
  double low = -4;  ///< Raised to 0 for unsigned dtypes.
  double high = 4;
};

/// Values may differ by `absolute + relative * |expected|`. NaN and infinity must match.
struct Tolerance {
  double relative = 0;
  double absolute = 0;
};

class OperationTest : public DeviceTest {
 protected:
  /// From `low` to `high`, both included. Every test starts from the same seed.
  std::int64_t pick(std::int64_t low, std::int64_t high);
  Shape pick_shape(std::size_t rank, std::int64_t longest);

  Sample sample(const Shape& shape, DType dtype, const Draw& draw = {});
  /// Rounds the values to the dtype. The layout cannot be `broadcast`.
  Sample place(const Host& host, DType dtype, Layout layout = Layout::contiguous);

  /// Exact, except for 64-bit integers beyond 2^53.
  [[nodiscard]] Host download(const Array& array) const;

  /// Checks the dtype, the shape and every value.
  [[nodiscard]] ::testing::AssertionResult matches(const Array& actual, DType dtype,
                                                   const Host& expected,
                                                   Tolerance tolerance = {}) const;

  std::mt19937_64 random_{1};

 private:
  Sample lay_out(const Shape& shape, DType dtype, Layout layout,
                 const std::function<double(const Index&)>& element);
};

}  // namespace ingot::test
