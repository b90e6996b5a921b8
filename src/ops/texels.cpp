#include <algorithm>

#include "ingot/texture.hpp"
#include "ops/elementwise/expression.hpp"
#include "runtime/storage.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"

namespace ingot {

void Texture::write(const Stream& stream, const Array& source, std::uint32_t level) const {
  const Array destination = texels(level);
  for (const Device& other : {device(), source.device()}) {
    if (other == stream.device()) continue;
    detail::fail(ErrorKind::device_mismatch, "write: an operand is on {}, but the stream is on {}",
                 other.name(), stream.device().name());
  }
  const std::span lengths = destination.shape().lengths();
  const bool omits_channel = lengths.back() == 1 && source.rank() + 1 == lengths.size();
  if (!std::ranges::equal(source.shape().lengths(),
                          lengths.first(lengths.size() - omits_channel))) {
    detail::fail(ErrorKind::invalid_shape, "write: level {} has the shape {}, not {}", level,
                 to_string(destination.shape()), to_string(source.shape()));
  }
  if (source.dtype() != destination.dtype()) {
    detail::fail(ErrorKind::unsupported_dtype, "write: texels of {} are {}, not {}",
                 to_string(descriptor().format), to_string(destination.dtype()),
                 to_string(source.dtype()));
  }
  const bool overlaps =
      detail::state_of(source.buffer()).overlaps(detail::state_of(destination.buffer()));
  const Array target =
      Array::strided(destination.buffer(), source.dtype(), source.shape(),
                     destination.strides().first(source.rank()), destination.byte_offset());
  detail::store(stream, "write", target,
                overlaps ? detail::copy_as(stream, source, source.dtype()) : source);
}

}  // namespace ingot
