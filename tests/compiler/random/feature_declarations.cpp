// The memory and functions that a random kernel has only with a certain feature.
#include "compiler/random/builder.hpp"
#include "compiler/random/element_type.hpp"
#include "compiler/random/function_generator.hpp"
#include "compiler/random/text.hpp"

namespace ingot::test::random {

void Builder::declare_constant_table() {
  constexpr unsigned kLength = 10;
  const Type type = dice_.pick(kIntegers);
  const ElementType element = scalar(type);
  Bytes contents = random_elements(dice_, element, kLength, 1);
  std::vector<std::string> values;
  for (std::size_t at = 0; at < contents.size(); at += element.size) {
    values.push_back(literal(type, element.members.front().read(&contents[at])).text);
  }
  draft_.definitions.add({"lookup"}, substitute("constant $ lookup[] = {$};",
                                                {element.name, comma_separated(values)}));
  scope_.inputs.push_back(
      allocate("lookup", element, Space::constant, kLength, [=](Dice&) { return contents; }));
}

void Builder::declare_floats() {
  for (const std::string suffix : {"0", "1"}) {
    const Type type = dice_.pick({kIeeeFloat, kIeeeFloat, kIeeeHalf});
    const ElementType shape = scalar_or_vector(type, dice_.pick({1, 1, 1, 2, 3, 4}));
    const View input = allocate("floats_in" + suffix, shape, Space::input, kShortInput);
    scope_.float_inputs.push_back(input);
    scope_.float_regions.push_back(declare_region("floats_out" + suffix, shape));
    scope_.float_variables.push_back(
        declare_private("number" + suffix, shape, load_whole(input, scope_.thread_id)));
  }
}

/// Each argument starts at its own offset, and its indices make up for that.
void Builder::declare_overlapping() {
  const bool reinterprets = dice_.chance(50);
  const ElementType common = reinterprets ? scalar(kUlong) : dice_.pick(elements_);
  const unsigned share = common.size * dice_.between(1, 2);
  const unsigned margin = dice_.below(4);
  const std::size_t object =
      add_object("pool", common, Space::output, margin + threads_ * share / common.size);
  for (unsigned left = dice_.between(2, 3); left > 0; --left) {
    const ElementType element =
        reinterprets ? dice_.pick({scalar(kUchar), scalar(kShort), scalar(kUint), scalar(kUint),
                                   scalar(kUlong), vector_of(kUint, 2), vector_of(kUshort, 4)})
                     : common;
    const unsigned skipped = dice_.below(margin + 1);
    const unsigned lead = (margin - skipped) * common.size / element.size;
    const unsigned slots = share / element.size;
    const Space space = left == 1 || dice_.chance(35) ? Space::output : Space::input;
    const View view = bind("alias" + std::to_string(left), element, space, lead + threads_ * slots,
                           object, skipped * common.size);
    scope_.overlapping.push_back({view, slots,
                                  plus(times(scope_.thread_id, number(slots)), number(lead)),
                                  number(1), false});
    if (space == Space::output) scope_.regions.push_back(scope_.overlapping.back());
  }
}

/// Binds the threadgroups' shared device memory again, for reading only.
void Builder::declare_mirror(const View& boards, unsigned length) {
  const bool as_bytes = is_plain_bits(boards.element) && dice_.chance(40);
  const unsigned scale = as_bytes ? boards.element.size : 1;
  const View all = bind("mirror", as_bytes ? scalar(kUchar) : boards.element, Space::input,
                        boards.length * scale, program_.arguments.back().object, 0);
  scope_.shared_arrays.push_back(declare_pointer(
      all, length * scale, address_of(all, times(group_id_.value, number(length * scale)))));
}

void Builder::declare_overhang() {
  const unsigned before = dice_.chance(50) ? dice_.below(40) : 0;
  const unsigned length = dice_.between(1 + threads_ / 2, threads_ + 1);
  const View view = allocate("overhang", dice_.pick(elements_), Space::output, length);
  const Expression index =
      convert(kInt, binary(Operator::subtract, scope_.thread_id, number(before)));
  scope_.overhang = {view, 1, before == 0 ? scope_.thread_id : index, number(1)};
}

void Builder::declare_rows() {
  const unsigned slots = dice_.between(5, 7);
  const View view =
      allocate("rows", scalar(dice_.pick(scope_.types)), Space::output, threads_ * slots);
  scope_.rows = {view, slots, times(scope_.thread_id, number(slots)), number(1)};
  scope_.regions.push_back(*scope_.rows);
}

void Builder::declare_slate() {
  const ElementType element = scalar(dice_.pick({kUint, kUint, kUchar, kFloat}));
  const unsigned length =
      (volume(geometry_.threadgroup) + kSimdWidth - 1) / kSimdWidth * kSimdWidth;
  const bool on_device = dice_.chance(40);
  const View all =
      on_device ? allocate("slates", element, Space::output, length * volume(geometry_.groups))
                : allocate("slates", element, Space::threadgroup, length);
  Expression first = times(simdgroup_.value, number(kSimdWidth));
  if (on_device) {
    first = plus(first, times(group_id_.value, number(length)));
  } else {
    initialize(all, true);
    lines_.push_back(StatementGenerator::barrier());
  }
  scope_.slate = declare_pointer(all, kSimdWidth, address_of(all, first));
}

void Builder::define_functions() {
  std::vector<FamilyTraits> wanted;
  if (draft_.uses(Feature::large_functions)) wanted.push_back({.is_large = true});
  if (draft_.uses(Feature::recursion)) {
    wanted.push_back({.is_recursive = true,
                      .is_called_by_pointer = draft_.tries(Feature::function_pointers, 20)});
  }
  if (draft_.uses(Feature::function_pointers)) wanted.push_back({.is_called_by_pointer = true});
  // An ordinary function that comes first can be called by the others, and one that comes last can
  // call them.
  if (wanted.empty() || dice_.chance(40)) wanted.insert(wanted.begin(), FamilyTraits{});
  if (wanted.size() == 1 && dice_.chance(50)) wanted.emplace_back();
  for (const FamilyTraits traits : wanted) {
    FunctionGenerator(draft_, statements_, families_.emplace_back(), traits).generate();
  }
}

}  // namespace ingot::test::random
