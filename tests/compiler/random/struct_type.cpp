#include "compiler/random/struct_type.hpp"

#include <algorithm>

#include "compiler/random/element_type.hpp"
#include "compiler/random/text.hpp"

namespace ingot::test::random {
namespace {

/// A table of these still fits in an argument that is passed by value.
constexpr unsigned kLargestStruct = 64;

unsigned round_up(unsigned size, unsigned alignment) {
  return (size + alignment - 1) / alignment * alignment;
}

unsigned alignment_of(const ElementType& element) {
  unsigned alignment = element.fields.empty() ? element.size : 1;
  for (const Field& field : element.fields) {
    alignment = std::max(alignment, alignment_of(*field.element));
  }
  return alignment;
}

void add_field(ElementType& outer, const ElementType& element, unsigned length) {
  const Field field{std::string(1, static_cast<char>('a' + outer.fields.size())),
                    std::make_shared<ElementType>(element),
                    round_up(outer.size, alignment_of(element)), length};
  for (unsigned i = 0; i < length; ++i) {
    const std::string path = "." + field.name + (length > 1 ? "[" + std::to_string(i) + "]" : "");
    for (const auto& [suffix, type, offset] : element.members) {
      outer.members.push_back({path + suffix, type, field.offset + i * element.size + offset});
    }
  }
  outer.size = field.offset + length * element.size;
  outer.fields.push_back(field);
}

ElementType any_layout(Draft& draft, const std::optional<ElementType>& inner, unsigned largest) {
  Dice& dice = draft.dice;
  while (true) {
    ElementType layout{"", 0, {}};
    const unsigned count = dice.between(2, 3);
    const unsigned inner_at = inner ? dice.below(count) : count;
    for (unsigned i = 0; i < count; ++i) {
      const Type type = dice.pick(draft.scope.types);
      const ElementType element =
          i == inner_at ? *inner : scalar_or_vector(type, dice.pick({1, 1, 1, 1, 1, 2, 3}));
      add_field(layout, element, dice.chance(40) ? dice.between(2, 3) : 1);
    }
    layout.size = round_up(layout.size, alignment_of(layout));
    if (layout.size <= largest && layout.members.size() <= largest / 4) return layout;
  }
}

/// Each element of each field.
std::vector<View> parts_of(const View& object) {
  std::vector<View> parts;
  for (const Field& field : object.element.fields) {
    for (unsigned i = 0; i < field.length; ++i) {
      parts.push_back(element_of(field_of(object, field), number(i)));
    }
  }
  return parts;
}

/// Tells the overloads of a method apart.
Expression salt_of(Space space) {
  switch (space) {
    case Space::bytes:
    case Space::constant: return number(1);
    case Space::input:
    case Space::output: return number(2);
    case Space::thread: return number(3);
    default: return number(4);
  }
}

Expression digest_body(const View& object) {
  Expression digest = salt_of(object.space);
  for (const View& part : parts_of(object)) {
    digest = part.element.fields.empty() ? mix_all(digest, load_whole(part, number(0)).members)
                                         : mix(digest, call_digest(part));
  }
  return digest;
}

Statement stir_body(const View& object, const Expression& amount) {
  std::vector<Statement> steps;
  for (const View& part : parts_of(object)) {
    if (!part.element.fields.empty()) {
      steps.push_back(spelled(part.name + ".stir(" + amount.text + ");", stir_body(part, amount)));
      continue;
    }
    const Member& member = part.element.members.back();
    const Expression stirred = mix(load(part, number(0), member), amount);
    steps.push_back(store(part, number(0), member, plus(stirred, salt_of(object.space))));
  }
  return sequence(std::move(steps));
}

ElementType define_layout(Draft& draft, ElementType layout) {
  layout.name = draft.new_name("Struct");
  std::string body;
  for (const Field& field : layout.fields) {
    const std::string extent = field.length > 1 ? "[" + std::to_string(field.length) + "]" : "";
    body += field.element->name + " " + field.name + extent + ";\n";
  }
  for (const Space space : {Space::thread, Space::output, Space::threadgroup, Space::constant}) {
    const View self{"(*this)", layout, space, 1, {}, Form::single};
    body += substitute("uint digest() const $ { return $; }\n",
                       {qualifier(space), digest_body(self).text});
    if (space == Space::constant) continue;
    body += "void stir(uint amount) " + qualifier(space) + " " +
            scoped(stir_body(self, {kUint, "amount", {}})).text;
  }
  draft.definitions.add({layout.name}, "struct " + layout.name + " {\n" + indented(body) + "};");
  return layout;
}

}  // namespace

ElementType define_struct(Draft& draft) {
  std::optional<ElementType> inner;
  if (draft.dice.chance(65))
    inner = define_layout(draft, any_layout(draft, {}, kLargestStruct / 3));
  return define_layout(draft, any_layout(draft, inner, kLargestStruct));
}

View field_of(const View& object, const Field& field) {
  return {object.name + "." + field.name,
          *field.element,
          object.space,
          field.length,
          [start = object.origin, offset = field.offset](const Thread& thread) {
            return start(thread) + offset;
          },
          field.length > 1 ? Form::array : Form::single};
}

Expression call_digest(const View& object) {
  return spelled(object.name + ".digest()", digest_body(object));
}

Statement call_stir(Draft& draft, const View& object, const Expression& amount) {
  // The call evaluates these once, though the method may change what they were read from.
  const View self = draft.new_pointer("", object.element, object.space, 1, Form::single);
  const Variable parameter = draft.new_variable("", kUint);
  const Expression argument = convert(kUint, amount);
  return spelled(object.name + ".stir(" + argument.text + ");",
                 sequence({assign_all({variable_of(self), parameter},
                                      {address_of(object, number(0)), argument}),
                           stir_body(self, value_of(parameter))}));
}

}  // namespace ingot::test::random
