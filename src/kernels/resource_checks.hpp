// Whether what is bound suits the type of a texture or a tensor argument. These throw
// `invalid_dispatch`, naming the kernel and the argument.
#pragma once

#include <string_view>

#include "protocol/messages.hpp"
#include "runtime/array_state.hpp"

namespace ingot::detail {

void check_texture(std::string_view kernel, const protocol::Binding& binding,
                   const TextureDescriptor& texture);

/// `array` is null if something else is bound.
void check_tensor(std::string_view kernel, const protocol::Argument& argument,
                  const ArrayState* array);

struct TensorAxis {
  std::int64_t extent;
  std::int64_t stride;
};

/// A dimension, counted from the fastest, as the kernel sees it.
TensorAxis tensor_axis(const protocol::TensorSignature& tensor, const ArrayState& array,
                       std::size_t dimension);

}  // namespace ingot::detail
