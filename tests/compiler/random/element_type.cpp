#include "compiler/random/element_type.hpp"

#include <algorithm>
#include <bit>

#include "compiler/random/ieee.hpp"
#include "compiler/random/text.hpp"

namespace ingot::test::random {
namespace {

ElementType any_struct(Dice& dice) {
  ElementType row{"Row", 36, {}};
  for (unsigned i = 0; i < 9; ++i) {
    row.members.push_back({".cells[" + std::to_string(i) + "]", kUint, 4 * i});
  }
  const ElementType record{
      "Record",
      12,
      {{".a", kUint, 0}, {".b", kUshort, 4}, {".c", kChar, 6}, {".d", kUchar, 7}, {".e", kInt, 8}}};
  const ElementType particle{"Particle",
                             12,
                             {{".mass", kFloat, 0},
                              {".spin[0]", kHalf, 4},
                              {".spin[1]", kHalf, 6},
                              {".charge", kBfloat, 8},
                              {".tag", kUshort, 10}}};
  const ElementType sparse{
      "Sparse", 24, {{".a", kUchar, 0}, {".b", kUlong, 8}, {".c", kShort, 16}}};
  return dice.pick({record, particle, sparse, row});
}

}  // namespace

ElementType scalar(Type type) { return {type.name, type.bits / 8, {{"", type, 0}}}; }

ElementType atomic(Type type) {
  ElementType element = scalar(type);
  element.name = "atomic_" + element.name;
  return element;
}

ElementType vector_of(Type type, unsigned length, bool packed) {
  const unsigned bytes = type.bits / 8;
  ElementType result{std::string(packed ? "packed_" : "") + type.name + std::to_string(length),
                     bytes * (packed ? length : std::bit_ceil(length)),
                     {},
                     true};
  for (unsigned i = 0; i < length; ++i) {
    result.members.push_back({std::string(".") + "xyzw"[i], type, i * bytes});
  }
  return result;
}

ElementType scalar_or_vector(Type type, unsigned length) {
  return length == 1 ? scalar(type) : vector_of(type, length);
}

ElementType any_aggregate(Dice& dice, const std::vector<Type>& types) {
  if (dice.chance(30)) return any_struct(dice);
  const Type type = dice.pick(types);
  const unsigned length = dice.pick({2, 2, 3, 4, 4});
  return vector_of(type, length, dice.chance(length == 3 ? 60 : 15));
}

bool is_plain_bits(const ElementType& element) {
  unsigned used = 0;
  for (const auto& [suffix, type, offset] : element.members) {
    if (type.is_integer()) used += type.bits / 8;
  }
  return used == element.size;
}

std::string initializer_of(const ElementType& element) {
  std::vector<std::string> items(element.fields.empty() ? element.members.size() : 0, "$");
  for (const Field& field : element.fields) {
    const std::string item = initializer_of(*field.element);
    items.push_back(
        field.length == 1 ? item : "{" + comma_separated(std::vector(field.length, item)) + "}");
  }
  return element.name + "{" + comma_separated(items) + "}";
}

Bytes random_elements(Dice& dice, const ElementType& element, unsigned length, unsigned plateau) {
  Bytes bytes(std::size_t{length} * element.size);
  for (std::size_t at = 0; at < bytes.size(); at += element.size) {
    if (at > 0 && dice.below(plateau) != 0) {
      std::copy_n(&bytes[at - element.size], element.size, &bytes[at]);
      continue;
    }
    for (const Member& member : element.members) {
      const Value value = member.type.is_ieee ? any_ieee(dice, member.type) : dice.bits();
      member.write(&bytes[at], member.type.is_real() ? value & kLargestReal : value);
    }
  }
  return bytes;
}

Bytes canonical_elements(const ElementType& element, const Bytes& bytes) {
  Bytes result(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += element.size) {
    for (const Member& member : element.members) {
      const Type type = member.type;
      std::copy_n(&bytes[at + member.offset], type.bits / 8, &result[at + member.offset]);
      if (!type.is_ieee) continue;
      member.write(&result[at], round_to(type, to_double(type, member.read(&bytes[at]))));
    }
  }
  return result;
}

}  // namespace ingot::test::random
