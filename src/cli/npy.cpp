#include "cli/npy.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <stdexcept>
#include <string_view>
#include <utility>

#include "cli/files.hpp"
#include "cli/python_literal.hpp"
#include "cli/text.hpp"
#include "ingot/error.hpp"
#include "support/input_file.hpp"

namespace ingot::cli {
namespace {

static_assert(std::endian::native == std::endian::little);

using Kind = PythonLiteral::Kind;

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kVersionBytes = 2;
constexpr std::size_t kDataAlignment = 64;
constexpr std::size_t kMaxHeaderBytes = 1 << 20;
constexpr std::size_t kMaxAxes = 64;

template <class... Arguments>
void require(bool condition, fmt::format_string<Arguments...> cause, Arguments&&... arguments) {
  if (!condition) {
    throw std::runtime_error(fmt::format(cause, std::forward<Arguments>(arguments)...));
  }
}

void check_limit(std::size_t count, std::size_t limit, std::string_view owner, const char* unit) {
  if (count <= limit) return;
  throw std::length_error(
      fmt::format("its {} has {} {}; the limit is {}", owner, count, unit, limit));
}

std::size_t header_length_bytes(int major_version) { return major_version == 1 ? 2 : 4; }

std::size_t bytes_of(const std::vector<std::size_t>& shape, std::size_t element_bytes) {
  if (std::ranges::count(shape, 0) != 0) return 0;
  std::size_t bytes = element_bytes;
  for (const std::size_t length : shape) {
    require(!__builtin_mul_overflow(bytes, length, &bytes), "its shape is too large");
  }
  return bytes;
}

std::vector<std::size_t> parse_shape(const PythonLiteral& literal) {
  require(literal.kind == Kind::sequence, "its shape {} is not a tuple", literal.text);
  check_limit(literal.items.size(), kMaxAxes, "shape", "axes");
  std::vector<std::size_t> shape;
  for (const PythonLiteral& item : literal.items) {
    // Python 2 wrote long integers with a suffix.
    const auto length =
        parse_number<std::size_t>(item.text.substr(0, item.text.find_last_not_of('L') + 1));
    require(length.has_value(), "its shape {} has an invalid length", literal.text);
    shape.push_back(*length);
  }
  return shape;
}

NpyElement parse_scalar(std::string_view code) {
  const std::string_view spelling = code;
  const bool big_endian = code.starts_with('>');
  if (code.find_first_of("<>|=") == 0) code.remove_prefix(1);
  require(code != "f8" && code != "c16",
          "its dtype is {}, and Metal has no double; convert it with astype(numpy.{})",
          code == "f8" ? "float64" : "complex128", code == "f8" ? "float32" : "complex64");

  constexpr std::string_view kNumbers[] = {"b1", "i1", "i2", "i4", "i8", "u1",
                                           "u2", "u4", "u8", "f2", "f4", "c8"};
  // Padding in records, and extension types such as bfloat16, are stored as raw bytes.
  const bool raw = code.starts_with('V');
  const auto size = parse_number<std::uint32_t>(code.substr(code.empty() ? 0 : 1));
  require(size && (raw || std::ranges::count(kNumbers, code) != 0),
          "its dtype '{}' has no counterpart in Metal", spelling);
  const std::size_t bytes = size.value();
  if (raw || !big_endian) return {bytes, {}};
  const std::size_t parts = code.starts_with('c') ? 2 : 1;
  return {bytes, {{.offset = 0, .width = bytes / parts, .count = parts}}};
}

/// A descriptor is a scalar's code, or a list of fields: (name, descriptor[, shape]).
NpyElement parse_element(const PythonLiteral& descriptor) {
  // NumPy's own bound. Checking it first keeps a damaged header from costing much memory.
  constexpr std::size_t kMaxRecordBytes = std::numeric_limits<std::int32_t>::max();
  constexpr std::size_t kMaxSwaps = 1 << 20;

  if (descriptor.kind == Kind::string) return parse_scalar(descriptor.unquoted());
  require(descriptor.kind == Kind::sequence, "its dtype {} is invalid", descriptor.text);
  NpyElement record;
  for (const PythonLiteral& field : descriptor.items) {
    require(field.items.size() == 2 || field.items.size() == 3, "its field {} is invalid",
            field.text);
    const NpyElement member = parse_element(field.items[1]);
    const std::size_t bytes = field.items.size() == 3
                                  ? bytes_of(parse_shape(field.items[2]), member.bytes)
                                  : member.bytes;
    require(bytes <= kMaxRecordBytes - record.bytes, "its field {} is too large", field.text);
    for (NpyElement::Swap swap : member.swaps) {
      swap.offset += record.bytes;
      if (swap.width * swap.count == member.bytes) {
        record.swaps.push_back({swap.offset, swap.width, bytes / swap.width});
        continue;
      }
      for (std::size_t start = 0; start < bytes; start += member.bytes) {
        require(record.swaps.size() < kMaxSwaps, "its field {} is too large", field.text);
        record.swaps.push_back({swap.offset + start, swap.width, swap.count});
      }
    }
    record.bytes += bytes;
  }
  return record;
}

void swap_big_endian_numbers(NpyArray& array) {
  for (const NpyElement::Swap& swap : array.element.swaps) {
    for (std::size_t start = 0; start < array.data.size(); start += array.element.bytes) {
      std::byte* number = array.data.data() + start + swap.offset;
      for (std::size_t i = 0; i < swap.count; ++i, number += swap.width) {
        std::reverse(number, number + swap.width);
      }
    }
  }
}

std::vector<std::byte> to_row_major(const NpyArray& column_major) {
  const std::vector<std::size_t>& shape = column_major.shape;
  const std::size_t element_bytes = column_major.element.bytes;
  std::vector<std::byte> result(column_major.data.size());
  for (std::size_t source = 0; source * element_bytes < result.size(); ++source) {
    std::size_t rest = source;
    std::size_t target = 0;
    for (const std::size_t length : shape) {
      target = target * length + rest % length;
      rest /= length;
    }
    std::memcpy(&result[target * element_bytes], &column_major.data[source * element_bytes],
                element_bytes);
  }
  return result;
}

NpyArray decode(detail::InputFile& input) {
  const auto take = [&input](std::size_t count) {
    std::string bytes = input.read(count);
    require(bytes.size() == count, "it ends inside its header");
    return bytes;
  };
  const std::string magic = input.read(kMagic.size());
  require(!magic.starts_with("PK"), "it is a .npz archive; save one array with numpy.save");
  require(magic == kMagic, "it is not a .npy file");
  const int major_version = static_cast<unsigned char>(take(kVersionBytes)[0]);
  require(major_version >= 1 && major_version <= 3, "its format version is {}, not 1, 2 or 3",
          major_version);
  const std::string length_field = take(header_length_bytes(major_version));
  std::uint32_t header_length = 0;
  std::memcpy(&header_length, length_field.data(), length_field.size());
  check_limit(header_length, kMaxHeaderBytes, "header", "bytes");
  const std::string header_text = take(header_length);
  const PythonLiteral header = parse_python_literal(header_text);

  NpyArray array;
  array.descriptor = header.at("descr").text;
  array.utf8 = major_version == 3;
  array.element = parse_element(header.at("descr"));
  array.shape = parse_shape(header.at("shape"));
  const std::string_view fortran_order = header.at("fortran_order").text;
  require(fortran_order == "True" || fortran_order == "False",
          "its fortran_order is {}, not True or False", fortran_order);

  const std::size_t bytes = bytes_of(array.shape, array.element.bytes);
  const std::string file = input.read(bytes);
  require(file.size() >= bytes, "it is truncated: shape {} needs {} bytes of data, and it has {}",
          header.at("shape").text, bytes, file.size());
  const auto* data = reinterpret_cast<const std::byte*>(file.data());
  array.data.assign(data, data + bytes);
  if (fortran_order == "True") array.data = to_row_major(array);
  swap_big_endian_numbers(array);
  return array;
}

std::string encode_header(const NpyArray& array) {
  std::string shape;
  for (const std::size_t length : array.shape) shape += fmt::format("{}, ", length);
  std::string header = fmt::format("{{'descr': {}, 'fortran_order': False, 'shape': ({}), }}",
                                   array.descriptor, shape);
  const bool fits_version_1 =
      header.size() + kDataAlignment <= std::numeric_limits<std::uint16_t>::max();
  const int major_version = array.utf8 ? 3 : fits_version_1 ? 1 : 2;
  const std::size_t length_bytes = header_length_bytes(major_version);
  const std::size_t unpadded = kMagic.size() + kVersionBytes + length_bytes + header.size();
  header.append(kDataAlignment - 1 - unpadded % kDataAlignment, ' ') += '\n';

  const auto length = static_cast<std::uint32_t>(header.size());
  std::string preamble(kMagic);
  preamble += {static_cast<char>(major_version), '\0'};
  preamble.append(reinterpret_cast<const char*>(&length), length_bytes);
  return preamble + header;
}

}  // namespace

constexpr auto kNumberCodes = std::to_array<std::pair<DType, std::string_view>>({
    {DType::boolean, "b1"},
    {DType::int8, "i1"},
    {DType::uint8, "u1"},
    {DType::int16, "i2"},
    {DType::uint16, "u2"},
    {DType::int32, "i4"},
    {DType::uint32, "u4"},
    {DType::int64, "i8"},
    {DType::uint64, "u8"},
    {DType::float16, "f2"},
    {DType::float32, "f4"},
    {DType::complex64, "c8"},
});

std::optional<DType> dtype_of_npy(const NpyArray& array) {
  // It is a code in quotes, after a character for the byte order.
  constexpr std::size_t kSpelledLength = 5;
  if (array.descriptor.size() != kSpelledLength) return std::nullopt;
  for (const auto& [dtype, code] : kNumberCodes) {
    if (array.descriptor.substr(2, code.size()) == code) return dtype;
  }
  return std::nullopt;
}

Shape shape_of_npy(const NpyArray& array) {
  return Shape(std::vector<std::int64_t>(array.shape.begin(), array.shape.end()));
}

NpyArray make_npy(DType dtype, std::vector<std::size_t> shape) {
  const auto* code =
      std::ranges::find(kNumberCodes, dtype, &decltype(kNumberCodes)::value_type::first);
  NpyArray array;
  array.descriptor = fmt::format("'{}{}'", size_of(dtype) == 1 ? '|' : '<', code->second);
  array.element.bytes = size_of(dtype);
  array.shape = std::move(shape);
  array.data.resize(shape_of_npy(array).elements() * size_of(dtype));
  return array;
}

NpyArray load_npy(const std::filesystem::path& path) {
  detail::InputFile input(path);
  const auto refusal = [&](ErrorKind kind, const std::exception& cause) {
    return Error(kind, fmt::format("cannot load {}: {}", path.string(), cause.what()));
  };
  try {
    return decode(input);
  } catch (const Error&) {
    throw;
  } catch (const std::length_error& cause) {
    throw refusal(ErrorKind::limit_exceeded, cause);
  } catch (const std::runtime_error& cause) {
    throw refusal(ErrorKind::io, cause);
  }
}

void save_npy(const std::filesystem::path& path, NpyArray array) {
  swap_big_endian_numbers(array);
  std::string file = encode_header(array);
  file.append(reinterpret_cast<const char*>(array.data.data()), array.data.size());
  replace_file(path, file);
}

}  // namespace ingot::cli
