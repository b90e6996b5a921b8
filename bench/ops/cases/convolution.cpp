#include "case.hpp"

namespace bench {
namespace {

const Registration kConv1d("conv1d", [](const ingot::Stream& stream,
                                        const ingot::TensorFile& inputs) {
  const ingot::Conv1dOptions options{.padding = integer_option(inputs, "padding"),
                                     .groups = integer_option(inputs, "groups")};
  return [=, x = inputs.get("x"), weight = inputs.get("weight")] {
    return Arrays{ingot::conv1d(stream, x, weight, options)};
  };
});

}  // namespace
}  // namespace bench
