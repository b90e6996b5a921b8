#include "ops/reference.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

namespace ingot::test {
namespace {

template <class Visitor>
auto with_type(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::boolean: return visitor(bool{});
    case DType::int8: return visitor(std::int8_t{});
    case DType::uint8: return visitor(std::uint8_t{});
    case DType::int16: return visitor(std::int16_t{});
    case DType::uint16: return visitor(std::uint16_t{});
    case DType::int32: return visitor(std::int32_t{});
    case DType::uint32: return visitor(std::uint32_t{});
    case DType::int64: return visitor(std::int64_t{});
    case DType::uint64: return visitor(std::uint64_t{});
    case DType::float16: return visitor(Float16{});
    case DType::bfloat16: return visitor(BFloat16{});
    default: return visitor(float{});
  }
}

void encode(double value, DType dtype, std::byte* place) {
  with_type(dtype, [&]<class T>(T element) {
    if constexpr (std::integral<T>) {
      element =
          std::same_as<T, bool> ? value != 0 : static_cast<T>(static_cast<std::int64_t>(value));
    } else {
      element = T(static_cast<float>(value));
    }
    std::memcpy(place, &element, sizeof element);
  });
}

double decode(DType dtype, const std::byte* place) {
  return with_type(dtype, [&]<class T>(T element) {
    std::memcpy(&element, place, sizeof element);
    if constexpr (std::integral<T>) {
      return static_cast<double>(element);
    } else {
      return double{static_cast<float>(element)};
    }
  });
}

}  // namespace

double Host::operator()(List<std::int64_t> index) const {
  const std::span<const std::int64_t> lengths = shape.lengths();
  const std::span own = index.last(lengths.size());
  std::int64_t flat = 0;
  for (std::size_t axis = 0; axis < own.size(); ++axis) {
    flat = flat * lengths[axis] + (lengths[axis] == 1 ? 0 : own[axis]);
  }
  return values.at(flat);
}

Host tabulate(const Shape& shape, const std::function<double(const Index&)>& element) {
  Host host{shape, std::vector<double>(shape.elements())};
  Index index(shape.rank());
  for (double& value : host.values) {
    value = element(index);
    for (std::size_t axis = index.size(); axis-- > 0;) {
      if (++index[axis] < shape[axis]) break;
      index[axis] = 0;
    }
  }
  return host;
}

double rounded(double value, DType dtype) {
  std::array<std::byte, 8> bytes{};
  encode(value, dtype, bytes.data());
  return decode(dtype, bytes.data());
}

double epsilon(DType dtype) {
  switch (dtype) {
    case DType::float32: return 0x1p-23;
    case DType::float16: return 0x1p-10;
    case DType::bfloat16: return 0x1p-7;
    default: return 0;
  }
}

std::int64_t OperationTest::pick(std::int64_t low, std::int64_t high) {
  return low + static_cast<std::int64_t>(random_() % static_cast<std::uint64_t>(high - low + 1));
}

Shape OperationTest::pick_shape(std::size_t rank, std::int64_t longest) {
  Index lengths(rank);
  for (std::int64_t& length : lengths) length = pick(1, longest);
  return lengths;
}

Sample OperationTest::lay_out(const Shape& shape, DType dtype, Layout layout,
                              const std::function<double(const Index&)>& element) {
  const bool plain = layout == Layout::contiguous;
  std::vector<std::size_t> fastest_first(shape.rank());
  std::iota(fastest_first.rbegin(), fastest_first.rend(), 0);
  if (!plain && pick(0, 1) == 0) std::ranges::shuffle(fastest_first, random_);
  Index strides(shape.rank());
  std::int64_t extent = 1;
  std::int64_t origin = plain ? 0 : pick(0, 3);
  const std::int64_t padding = origin;
  for (const std::size_t axis : fastest_first) {
    if (layout == Layout::broadcast && pick(0, 2) == 0) continue;
    const std::int64_t step = plain ? 1 : std::array{1, 1, 2, -1}[pick(0, 3)];
    const std::int64_t length = std::max<std::int64_t>(shape[axis], 1);
    strides[axis] = extent * step;
    if (step < 0) origin += (length - 1) * extent;
    extent = extent * length * std::abs(step) + (plain ? 0 : pick(0, 1));
  }

  // All bits set is NaN in every float, so reading a gap shows.
  const std::size_t bytes = size_of(dtype);
  std::vector<std::byte> memory((extent + padding) * bytes, std::byte{0xff});
  const auto address = [&](const Index& index) {
    return &memory[std::inner_product(index.begin(), index.end(), strides.begin(), origin) * bytes];
  };
  tabulate(shape, [&](const Index& index) {
    encode(element(index), dtype, address(index));
    return 0;
  });
  const Buffer buffer(device(), memory.size());
  stream().write(buffer, memory);
  return {tabulate(shape, [&](const Index& index) { return decode(dtype, address(index)); }),
          Array::strided(buffer, dtype, shape, strides, origin * bytes)};
}

Sample OperationTest::sample(const Shape& shape, DType dtype, const Draw& draw) {
  const double low = rounded(-1, dtype) < 0 ? draw.low : std::max(draw.low, 0.0);
  return lay_out(shape, dtype, draw.layout, [&](const Index&) {
    if (dtype == DType::boolean) return static_cast<double>(pick(0, 1));
    const double value = low + (draw.high - low) * static_cast<double>(random_() >> 11) * 0x1p-53;
    return is_float(dtype) ? value : std::round(value);
  });
}

Sample OperationTest::place(const Host& host, DType dtype, Layout layout) {
  return lay_out(host.shape, dtype, layout, [&](const Index& index) { return host(index); });
}

Host OperationTest::download(const Array& array) const {
  const std::vector<std::byte> bytes = stream().read_bytes(array);
  Host host{array.shape(), std::vector<double>(array.size())};
  for (std::size_t i = 0; i < array.size(); ++i) {
    host.values[i] = decode(array.dtype(), &bytes[i * size_of(array.dtype())]);
  }
  return host;
}

::testing::AssertionResult OperationTest::matches(const Array& actual, DType dtype,
                                                  const Host& expected, Tolerance tolerance) const {
  if (actual.dtype() != dtype || actual.shape() != expected.shape) {
    return ::testing::AssertionFailure()
           << "got " << to_string(actual.dtype()) << " " << to_string(actual.shape())
           << ", expected " << to_string(dtype) << " " << to_string(expected.shape);
  }
  const Host host = download(actual);
  for (std::size_t i = 0; i < host.values.size(); ++i) {
    const double got = host.values[i];
    const double wanted = expected.values[i];
    const double allowed = tolerance.absolute + tolerance.relative * std::abs(wanted);
    if (got == wanted || (std::isnan(got) && std::isnan(wanted))) continue;
    if (std::isfinite(wanted) && std::abs(got - wanted) <= allowed) continue;
    return ::testing::AssertionFailure()
           << "element " << i << " of " << to_string(dtype) << " " << to_string(actual.shape())
           << " is " << got << ", expected " << wanted << " within " << allowed;
  }
  return ::testing::AssertionSuccess();
}

}  // namespace ingot::test
