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

}  // namespace
}  // namespace bench
