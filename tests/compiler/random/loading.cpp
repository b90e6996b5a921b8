#include "compiler/random/loading.hpp"

#include <algorithm>

namespace ingot::test::random {
namespace {

DType dtype_of_integer(Type type) {
  static constexpr std::array kDTypes = {DType::int8,  DType::uint8,  DType::int16, DType::uint16,
                                         DType::int32, DType::uint32, DType::int64, DType::uint64};
  return kDTypes.at(std::ranges::find(kIntegers, type) - kIntegers.begin());
}

}  // namespace

Library library_of(const KernelSource& kernel) {
  return Library::from_source(kernel.source,
                              {.math = kernel.safe_math ? MathMode::safe : MathMode::fast});
}

FunctionConstants constants_of(const KernelSource& kernel) {
  FunctionConstants constants;
  std::uint32_t index = 0;
  for (const auto& [type, value] : kernel.constants) {
    constants.set(index++, ConstantValue::from_bits(dtype_of_integer(type), {value}));
  }
  return constants;
}

Precompiled precompile_for(const KernelSource& kernel, const std::string& target) {
  return precompile(library_of(kernel), {.targets = {target}, .constants = {constants_of(kernel)}});
}

}  // namespace ingot::test::random
