#include "protocol/cbor_outline.hpp"

#include <cstdint>
#include <stdexcept>

namespace ingot::protocol {
namespace {

constexpr int kMaxDepth = 32;

enum class Major : std::uint8_t { positive, negative, bytes, text, array, map, tag, simple };

std::string_view take(std::string_view& rest, std::uint64_t count) {
  if (count > rest.size()) throw std::runtime_error("it ends inside a value");
  const std::string_view taken = rest.substr(0, count);
  rest.remove_prefix(count);
  return taken;
}

/// The low bits of a value's first byte are its number, or say how many bytes hold that.
std::uint64_t take_number(std::string_view& rest, unsigned low_bits) {
  constexpr unsigned kOneByte = 24;
  constexpr unsigned kEightBytes = 27;
  if (low_bits < kOneByte) return low_bits;
  if (low_bits > kEightBytes) throw std::runtime_error("a value does not state its length");
  std::uint64_t number = 0;
  for (const unsigned char byte : take(rest, 1U << (low_bits - kOneByte))) {
    number = number << 8 | byte;
  }
  return number;
}

void skip_value(std::string_view& rest, int depth) {
  if (depth > kMaxDepth) throw std::runtime_error("its values are nested too deeply");
  const unsigned char first = take(rest, 1).front();
  const auto major = static_cast<Major>(first >> 5);
  const std::uint64_t number = take_number(rest, first & 31);
  if (major == Major::tag) throw std::runtime_error("a value has a tag");
  if (major == Major::bytes || major == Major::text) take(rest, number);
  if (major != Major::array && major != Major::map) return;
  for (std::uint64_t item = 0; item < number; ++item) {
    if (major == Major::map) skip_value(rest, depth + 1);
    skip_value(rest, depth + 1);
  }
}

}  // namespace

void check_cbor_outline(std::string_view bytes) { skip_value(bytes, 0); }

}  // namespace ingot::protocol
