#include "case.hpp"

namespace bench {
namespace {

using ingot::Stream;
using ingot::TensorFile;

const Registration kTake("take", [](const Stream& stream, const TensorFile& inputs) {
  return [stream, x = inputs.get("x"), indices = inputs.get("indices")] {
    return Arrays{ingot::take(stream, x, indices, 0)};
  };
});

const Registration kAlong("take_along_axis", [](const Stream& stream, const TensorFile& inputs) {
  return [stream, x = inputs.get("x"), indices = inputs.get("indices")] {
    return Arrays{ingot::take_along_axis(stream, x, indices, -1)};
  };
});

const Registration kArgsort("argsort", [](const Stream& stream, const TensorFile& inputs) {
  return [stream, x = inputs.get("x")] { return Arrays{ingot::argsort(stream, x)}; };
});

const Registration kSort("sort", [](const Stream& stream, const TensorFile& inputs) {
  return [stream, x = inputs.get("x")] { return Arrays{ingot::sort(stream, x)}; };
});

const Registration kTop("top", [](const Stream& stream, const TensorFile& inputs) {
  return [stream, x = inputs.get("x"), count = integer_option(inputs, "count")] {
    const std::int64_t rows = x.shape()[0];
    const std::int64_t columns = x.shape()[1];
    const ingot::Array places = ingot::slice(stream, ingot::argpartition(stream, x, -count),
                                             {0, columns - count}, {rows, columns});
    return Arrays{ingot::sort(stream, ingot::take_along_axis(stream, x, places, -1))};
  };
});

}  // namespace
}  // namespace bench
