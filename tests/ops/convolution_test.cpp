#include "reference.hpp"

namespace ingot::test {
namespace {

INGOT_OPERATION_SUITE(Convolution);

Host convolved(const Host& input, const Host& weight, const Conv1dOptions& options) {
  const std::int64_t length = input.shape[1], taps = weight.shape[1], channels = weight.shape[2];
  const std::int64_t positions =
      (length + 2 * options.padding - options.dilation * (taps - 1) - 1) / options.stride + 1;
  return tabulate({input.shape[0], positions, weight.shape[0]}, [&](const Index& index) {
    const std::int64_t group = index[2] / (weight.shape[0] / options.groups);
    double sum = 0;
    for (std::int64_t tap = 0; tap < taps; ++tap) {
      const std::int64_t row = index[1] * options.stride + tap * options.dilation - options.padding;
      for (std::int64_t i = 0; row >= 0 && row < length && i < channels; ++i) {
        sum += input({index[0], row, group * channels + i}) * weight({index[2], tap, i});
      }
    }
    return sum;
  });
}

TEST_P(Convolution, MatchesTheDefinition) {
  struct Channels {
    int groups;
    int inputs;
    int outputs;
  };
  const std::vector<Channels> kinds = {{136, 1, 1}, {13, 1, 1},  {5, 1, 3},
                                       {3, 2, 5},   {1, 19, 33}, {2, 16, 24}};
  int trial = 0;
  for (const auto& [groups, inputs, outputs] : kinds) {
    const DType dtype = kFloats[trial++ % kFloats.size()];
    for (const Layout layout : {Layout::contiguous, Layout::contiguous, Layout::strided}) {
      const Conv1dOptions options{int(pick(1, 3)), int(pick(0, 4)), int(pick(1, 2)), groups};
      const Sample input = sample({pick(1, 3), pick(9, 40), groups * inputs}, dtype, {layout});
      const Sample weight = sample({groups * outputs, pick(1, 5), inputs}, dtype, {layout});
      EXPECT_TRUE(matches(conv1d(stream(), input.array, weight.array, options), dtype,
                          convolved(input, weight, options), {epsilon(dtype), 1e-3}));
    }
  }
}

TEST_P(Convolution, GivesOnePositionInThePromotedDtype) {
  const Sample input = sample({2, 4, 64}, DType::int8);
  const Sample weight = sample({64, 4, 1}, DType::float32);
  EXPECT_TRUE(matches(conv1d(stream(), input.array, weight.array, {.groups = 64}), DType::float32,
                      convolved(input, weight, {.groups = 64}), {0, 1e-4}));
}

TEST_P(Convolution, HandlesEmptyArraysAndRefusesBadArguments) {
  const auto run = [&](const Shape& input, const Shape& weight, const Conv1dOptions& options = {},
                       DType dtype = DType::float32) {
    return conv1d(stream(), zeros(stream(), input, dtype), zeros(stream(), weight, dtype), options);
  };
  EXPECT_EQ(run({0, 5, 4}, {2, 3, 4}).shape(), Shape(0, 3, 2));
  EXPECT_TRUE(
      matches(run({1, 0, 4}, {1, 3, 4}, {.padding = 2}), DType::float32, {{1, 2, 1}, {0, 0}}));
  EXPECT_REFUSED(invalid_shape, "rank 3", run({5, 4}, {2, 3, 4}));
  EXPECT_REFUSED(invalid_shape, "needs 4 channels", run({1, 5, 4}, {2, 3, 2}));
  EXPECT_REFUSED(invalid_shape, "do not divide", run({1, 5, 4}, {3, 3, 2}, {.groups = 2}));
  EXPECT_REFUSED(invalid_shape, "do not fit", run({1, 5, 4}, {2, 3, 4}, {.dilation = 3}));
  EXPECT_REFUSED(invalid_operation, "stride", run({1, 5, 4}, {2, 3, 4}, {.stride = 0}));
  EXPECT_REFUSED(invalid_operation, "padding", run({1, 5, 4}, {2, 3, 4}, {.padding = -1}));
  EXPECT_REFUSED(invalid_operation, "groups", run({1, 5, 4}, {2, 3, 4}, {.groups = 0}));
  EXPECT_REFUSED(unsupported_dtype, "int32", run({1, 5, 4}, {2, 3, 4}, {}, DType::int32));
}

}  // namespace
}  // namespace ingot::test
