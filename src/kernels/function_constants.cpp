#include "ingot/function_constants.hpp"

#include "kernels/metal_type.hpp"
#include "protocol/launch.hpp"
#include "support/fail.hpp"

namespace ingot {
namespace {

using detail::fail;

}  // namespace

std::string to_string(const ConstantType& type) {
  return std::string(detail::metal_type(type.scalar)) +
         (type.components == 1 ? "" : std::to_string(type.components));
}

ConstantValue ConstantValue::from_bits(DType scalar, List<std::uint64_t> components) {
  if (scalar == DType::bfloat16 || scalar == DType::complex64) {
    fail(ErrorKind::invalid_constant, "Metal has no {} function constants", to_string(scalar));
  }
  if (components.empty() || components.size() > kMaxComponents) {
    fail(ErrorKind::invalid_constant, "a function constant has 1 to {} components, not {}",
         kMaxComponents, components.size());
  }
  const std::size_t width = scalar == DType::boolean ? 1 : 8 * size_of(scalar);
  const std::uint64_t mask = ~std::uint64_t{0} >> (64 - width);
  ConstantValue value;
  value.type_ = {scalar, static_cast<std::uint32_t>(components.size())};
  for (std::size_t i = 0; i < components.size(); ++i) value.bits_[i] = components[i] & mask;
  return value;
}

FunctionConstants& FunctionConstants::set(std::uint32_t index, const ConstantValue& value) {
  if (index > protocol::kMaxConstantIndex) {
    fail(ErrorKind::invalid_constant, "function constant index {} is above Metal's limit of {}",
         index, protocol::kMaxConstantIndex);
  }
  by_index_.insert_or_assign(index, value);
  return *this;
}

FunctionConstants& FunctionConstants::set(std::string_view name, const ConstantValue& value) {
  by_name_.insert_or_assign(std::string(name), value);
  return *this;
}

const ConstantValue* FunctionConstants::find(std::uint32_t index, std::string_view name) const {
  if (const auto found = by_index_.find(index); found != by_index_.end()) return &found->second;
  if (const auto found = by_name_.find(name); found != by_name_.end()) return &found->second;
  return nullptr;
}

std::size_t FunctionConstants::hash() const noexcept {
  std::size_t mixed = 0;
  const auto mix = [&](std::uint64_t word) {
    mixed = (mixed ^ word) * 0x9E3779B97F4A7C15 + (mixed >> 32);
  };
  const auto mix_all = [&]<class Values>(const Values& values) {
    for (const auto& [key, value] : values) {
      mix(std::hash<typename Values::key_type>()(key));
      mix(static_cast<std::uint64_t>(value.type().scalar));
      for (const std::uint64_t bits : value.bits()) mix(bits);
    }
  };
  mix_all(by_index_);
  mix_all(by_name_);
  return mixed;
}

}  // namespace ingot
