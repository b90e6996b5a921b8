#include "compiler/random/machine.hpp"

#include <array>
#include <cstring>
#include <stdexcept>

#include "compiler/random/ieee.hpp"

namespace ingot::test::random {

std::string qualifier(Space space) {
  static constexpr std::array kQualifiers = {
      "constant", "device const", "device", "threadgroup", "threadgroup", "thread", "constant"};
  return kQualifiers.at(static_cast<std::size_t>(space));
}

Value Member::read(const std::uint8_t* element) const {
  Value bits = 0;
  std::memcpy(&bits, element + offset, type.bits / 8);
  return type.is_real() ? static_cast<Value>(to_double(type, bits)) : type.wrap(bits);
}

void Member::write(std::uint8_t* element, Value value) const {
  const Value bits = type.is_real() ? round_to(type, static_cast<double>(value)) : value;
  std::memcpy(element + offset, &bits, type.bits / 8);
}

std::string View::subscript(const std::string& index) const {
  return form == Form::single ? name : name + "[" + index + "]";
}

std::string View::parameter(const std::string& type) const {
  return qualifier(space) + " " + type + (form == Form::array ? "* " : "& ") + name;
}

Value View::address(const Thread& thread, Value index) const {
  return origin(thread) + index * element.size;
}

std::uint8_t* View::locate(const Thread& thread, Value index) const {
  if (index < length) {
    const Value at = address(thread, index);
    Bytes& object = *thread.objects.at(at / start_of(1));
    if (const Value offset = at % start_of(1); offset + element.size <= object.size()) {
      return &object[offset];
    }
  }
  throw std::logic_error("the generator overran " + name);
}

Value View::read(const Thread& thread, Value index, const Member& member) const {
  return member.read(locate(thread, index));
}

void View::write(const Thread& thread, Value index, const Member& member, Value value) const {
  member.write(locate(thread, index), value);
}

}  // namespace ingot::test::random
