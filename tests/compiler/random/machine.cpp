#include "compiler/random/machine.hpp"

#include <cstring>
#include <stdexcept>

namespace ingot::test::random {
namespace {

std::uint8_t* address(const View& view, const Thread& thread, Value index, const Member& member) {
  if (index >= view.length) throw std::logic_error("the generator overran " + view.name);
  Bytes& bytes = *thread.memory.at(static_cast<std::size_t>(view.space));
  return &bytes.at(view.offset + index * view.element.size + member.offset);
}

}  // namespace

Value View::read(const Thread& thread, Value index, const Member& member) const {
  Value value = 0;
  std::memcpy(&value, address(*this, thread, index, member), member.type.bits / 8);
  return member.type.wrap(value);
}

void View::write(const Thread& thread, Value index, const Member& member, Value value) const {
  std::memcpy(address(*this, thread, index, member), &value, member.type.bits / 8);
}

}  // namespace ingot::test::random
