#include "compiler/random/random_kernel.hpp"

#include <algorithm>

#include "compiler/random/builder.hpp"
#include "compiler/random/element_type.hpp"
#include "compiler/random/text.hpp"

namespace ingot::test::random {

std::string KernelSource::describe() const {
  using std::to_string;
  const auto sizes = [](const Extent& extent) {
    return to_string(extent[0]) + "," + to_string(extent[1]) + "," + to_string(extent[2]);
  };
  std::string text =
      substitute("// --threads $ --threadgroup $ --math $",
                 {sizes(geometry.grid), sizes(geometry.threadgroup), safe_math ? "safe" : "fast"});
  for (std::size_t index = 0; index < constants.size(); ++index) {
    const auto [type, value] = constants[index];
    text += " --constant " + to_string(index) + "=" +
            (type.is_signed ? to_string(static_cast<std::int64_t>(value)) : to_string(value));
  }
  text += "\n// Features: " + feature_names(features) + "\n";
  for (const Argument& argument : arguments) {
    if (std::ranges::count(arguments, argument.object, &Argument::object) == 1) continue;
    text += substitute("// $ is array $ from byte $ on.\n",
                       {argument.name, to_string(argument.object), to_string(argument.offset)});
  }
  return text + source;
}

std::optional<std::string> Contents::mismatch(const Bytes& actual) const {
  if (actual == after) return {};
  const Bytes found = canonical_elements(element, actual);
  const Bytes expected = canonical_elements(element, after);
  const auto [got, wanted] = std::ranges::mismatch(found, expected);
  if (got == found.end()) return {};
  return substitute(
      "byte $ of $ is $ instead of $",
      {std::to_string(got - found.begin()), name, std::to_string(*got), std::to_string(*wanted)});
}

KernelSource generate_source(std::uint64_t seed, const GeneratorOptions& options) {
  return Builder(seed, options).build();
}

RandomKernel generate_kernel(std::uint64_t seed, const GeneratorOptions& options) {
  Builder builder(seed, options);
  RandomKernel kernel{builder.build(), {}};
  // Where the data has plateaus, whole vectors go the same way and run the code without masks.
  for (const unsigned plateau : {1, 40, 5000}) kernel.launches.push_back(builder.launch(plateau));
  return kernel;
}

}  // namespace ingot::test::random
