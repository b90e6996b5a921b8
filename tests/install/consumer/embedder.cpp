// Prints what an embedded kernel makes of 10: the body-only one if there is an argument.
#include <cstdio>

#include "negation.hpp"
#include "scaling.hpp"

int main(int argc, char** /*argv*/) {
  const ingot::Stream stream = ingot::Device::best().new_stream();
  const ingot::Array x = ingot::array<int>(stream, {10});
  const std::vector<ingot::Array> results =
      argc > 1 ? negation().dispatch(
                     stream, {x},
                     {.outputs = {x}, .grid = 1, .threadgroup = 1, .templates = {{"T", x.dtype()}}})
               : scaling().function("scale").dispatch_aliasing(
                     stream, {x}, ingot::AliasingDispatch({0}).grid({1}));
  std::printf("%d", stream.read<int>(results[0])[0]);
  return 0;
}
