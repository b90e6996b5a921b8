#include "compiler/random/machine.hpp"

#include <bit>
#include <cstring>
#include <stdexcept>

namespace ingot::test::random {
namespace {

unsigned fraction_bits(Type type) { return type.bits - 1 - type.exponent_bits; }
unsigned bias(Type type) { return (1U << (type.exponent_bits - 1)) - 1; }

Value encode(Type type, Value value) {
  if (!type.is_real() || value == 0) return value;
  const unsigned exponent = std::bit_width(value) - 1;
  // The leading one carries into the exponent.
  return (Value{exponent + bias(type) - 1} << fraction_bits(type)) +
         (value << fraction_bits(type) >> exponent);
}

Value decode(Type type, Value bits) {
  if (!type.is_real() || bits == 0) return type.wrap(bits);
  const Value one = Value{1} << fraction_bits(type);
  return ((bits % one + one) << (bits / one - bias(type))) / one;
}

std::uint8_t* element_at(const View& view, const Thread& thread, Value index) {
  if (index >= view.length) throw std::logic_error("the generator overran " + view.name);
  const Value address = view.address(thread, index);
  return &thread.objects.at(address >> 32)->at(kUint.wrap(address));
}

}  // namespace

Value Member::read(const std::uint8_t* element) const {
  Value bits = 0;
  std::memcpy(&bits, element + offset, type.bits / 8);
  return decode(type, bits);
}

void Member::write(std::uint8_t* element, Value value) const {
  const Value bits = encode(type, value);
  std::memcpy(element + offset, &bits, type.bits / 8);
}

Value View::address(const Thread& thread, Value index) const {
  return (pointer ? thread.variables[*pointer] : Value{object} << 32) + index * element.size;
}

Value View::read(const Thread& thread, Value index, const Member& member) const {
  return member.read(element_at(*this, thread, index));
}

void View::write(const Thread& thread, Value index, const Member& member, Value value) const {
  member.write(element_at(*this, thread, index), value);
}

}  // namespace ingot::test::random
