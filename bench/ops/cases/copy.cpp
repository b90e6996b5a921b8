#include "case.hpp"

namespace bench {
namespace {

/// Copies every input, in the order of their names.
const Registration kCopy("copy", [](const ingot::Stream& stream, const ingot::TensorFile& inputs) {
  Arrays sources;
  for (const std::string& name : inputs.names()) sources.push_back(inputs.get(name));
  return [=] {
    Arrays copies;
    for (const ingot::Array& source : sources) copies.push_back(ingot::copy(stream, source));
    return copies;
  };
});

}  // namespace
}  // namespace bench
