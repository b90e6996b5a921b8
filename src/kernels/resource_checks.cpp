#include "kernels/resource_checks.hpp"

#include <fmt/format.h>

#include <utility>

#include "kernels/argument_checks.hpp"
#include "kernels/translation_unit.hpp"
#include "support/pixel_formats.hpp"

namespace ingot::detail {

namespace {

DType widened(DType component) {
  switch (component) {
    case DType::float16: return DType::float32;
    case DType::int16: return DType::int32;
    case DType::uint16:
    case DType::uint64: return DType::uint32;
    default: return component;
  }
}

bool reads(TextureAccess access) { return access != TextureAccess::write; }

bool writes(TextureAccess access) { return access >= TextureAccess::write; }

}  // namespace

void check_texture(std::string_view kernel, const protocol::Binding& binding,
                   const TextureDescriptor& texture) {
  const protocol::Argument& argument = binding.argument;
  const auto& [type, access, is_depth] = argument.texture.value();
  const FormatTraits& format = traits_of(texture.format);
  const DType component = to_dtype(argument.scalar.value());
  if (texture.type != type) {
    refuse_argument(kernel, argument, fmt::format("is bound to a {}", to_string(texture.type)));
  }
  if (widened(component) != format.component || (is_depth && !format.is_depth())) {
    refuse_argument(kernel, argument, fmt::format("cannot have the pixel format {}", format.name));
  }
  const bool is_wide = component == DType::uint64;
  if ((binding.has_atomics || is_wide) &&
      (size_of(format.dtype) != 4 || format.elements != (is_wide ? 2 : 1) ||
       texture.format == PixelFormat::rgb10a2uint)) {
    refuse_argument(kernel, argument,
                    fmt::format("needs {} for atomics, not {}",
                                is_wide ? "rg32uint" : "r32uint or r32sint", format.name));
  }
  if ((reads(access) && !reads(texture.access)) || (writes(access) && !writes(texture.access))) {
    refuse_argument(kernel, argument,
                    fmt::format("is bound to a texture that allows only access::{}",
                                to_string(texture.access)));
  }
  if (writes(access) && format.is_depth()) {
    refuse_argument(kernel, argument, fmt::format("cannot write the format {}", format.name));
  }
}

TensorAxis tensor_axis(const protocol::TensorSignature& tensor, const ArrayState& array,
                       std::size_t dimension) {
  const std::size_t axis = array.shape.rank() - 1 - dimension;
  const std::int64_t scale = tensor.is_packed ? 2 : 1;
  if (dimension == 0) return {scale * array.shape[axis], 1};
  return {array.shape[axis], scale * array.strides[axis]};
}

void check_tensor(std::string_view kernel, const protocol::Argument& argument,
                  const ArrayState* array) {
  const protocol::TensorSignature& tensor = argument.tensor.value();
  const auto refuse = [&]<class... Values>(fmt::format_string<Values...> problem,
                                           Values&&... values) {
    refuse_argument(kernel, argument, fmt::format(problem, std::forward<Values>(values)...));
  };
  if (array == nullptr) return refuse("is a tensor, so it needs an array");
  const std::size_t rank = tensor.extents.size();
  if (array->shape.rank() != rank) {
    refuse("has rank {}, but is bound to a shape of {}", rank, to_string(array->shape));
  }
  if (const DType dtype = to_dtype(argument.scalar.value()); array->dtype != dtype) {
    refuse("needs an array of {}, not of {}", to_string(dtype), to_string(array->dtype));
  }
  if (rank > 0 && array->shape[rank - 1] > 1 && array->strides.back() != 1) {
    refuse("needs a last axis with a stride of 1, not {}", array->strides.back());
  }
  for (std::size_t dimension = 0; dimension < rank; ++dimension) {
    const auto [extent, stride] = tensor_axis(tensor, *array, dimension);
    if (const auto fixed = tensor.extents[dimension]; fixed && std::cmp_not_equal(*fixed, extent)) {
      refuse("has an extent of {} in dimension {}, but the array's is {}", *fixed, dimension,
             extent);
    }
    if (extent > 1 && stride < 0) refuse("cannot have a negative stride");
    if (std::cmp_greater(std::max(extent, extent > 1 ? stride : 0), tensor.largest_index)) {
      refuse_argument(kernel, argument,
                      fmt::format("cannot count the {} elements, {} apart, of its dimension {}",
                                  extent, stride, dimension),
                      ErrorKind::integer_overflow);
    }
  }
}

}  // namespace ingot::detail
