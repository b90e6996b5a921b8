// The buffers, arrays and pointers of a random kernel.
#include <algorithm>

#include "compiler/random/builder.hpp"
#include "compiler/random/element_type.hpp"
#include "compiler/random/store_generator.hpp"

namespace ingot::test::random {
namespace {

constexpr unsigned kLongInput = 66000;  // Past the range of a `ushort` index.
constexpr unsigned kLargestParameter = 40;
constexpr unsigned kLargestSharedArray = 8200;  // In bytes.
constexpr unsigned kCounters = 8;

}  // namespace

std::size_t Builder::add_object(const std::string& name, const ElementType& element, Space space,
                                unsigned length, const std::function<Bytes(Dice&)>& fill) {
  program_.objects.push_back({name, element, space, length, fill});
  return program_.objects.size() - 1;
}

/// Gives a name to the part of an object that starts `offset` bytes in.
View Builder::bind(const std::string& name, const ElementType& element, Space space,
                   unsigned length, std::size_t object, unsigned offset) {
  View view{name, element, space, length, literal(kUlong, start_of(object) + offset).evaluate};
  if (space < Space::threadgroup) program_.arguments.push_back({name, space, object, offset});
  if (space != Space::constant) scope_.ambient[name] = view.parameter(element.name);
  return view;
}

View Builder::allocate(const std::string& name, const ElementType& element, Space space,
                       unsigned length, const std::function<Bytes(Dice&)>& fill) {
  if (space == Space::threadgroup || space == Space::thread) {
    lines_.push_back(verbatim((space == Space::threadgroup ? "threadgroup " : "") + element.name +
                              " " + name + "[" + std::to_string(length) + "];"));
  }
  return bind(name, element, space, length, add_object(name, element, space, length, fill), 0);
}

void Builder::declare_parameter(const std::string& name, Space space, unsigned length,
                                const Expression& index) {
  const View view = allocate(name, scalar(kUchar), space, length, [length](Dice& dice) {
    return Bytes(length, dice.between(1, dice.chance(30) ? 2 : kLargestParameter));
  });
  const Variable variable = named("p", kUint, load(view, index, view.element.members.front()));
  scope_.parameters.push_back({value_of(variable), kLargestParameter, true});
}

void Builder::declare_inputs() {
  for (const char* name : {"first", "second", "third"})
    declare_parameter(name, Space::bytes, 1, number(0));
  if (draft_.uses(Feature::hidden_uniformity)) {
    declare_parameter("echo", Space::input, threads_, scope_.thread_id);
    scope_.parameters.push_back(scope_.parameters.back());
  }
  scope_.inputs.push_back(allocate("in0", dice_.pick(elements_), Space::input, kLongInput));
  scope_.inputs.push_back(allocate("in1", dice_.pick(elements_), Space::input, kShortInput));
  if (dice_.chance(30))
    scope_.inputs.push_back(allocate("table", dice_.pick(elements_), Space::bytes, 48));
}

/// Gives each thread another number below `count`, which is a multiple of 256.
Expression Builder::shuffled_id(unsigned count) {
  using enum Operator;
  const Expression& id = scope_.thread_id;
  const auto bits = [&](Value mask) { return binary(bit_and, id, number(mask)); };
  const Expression moved = plus(id, number(dice_.between(200, 255)));
  const Expression swapped =
      plus(times(bits(3), number(8)), binary(shift_right, bits(28), number(2)));
  const Expression flipped = binary(bit_xor, id, number(dice_.between(1, 31)));
  return dice_.pick<Expression>({binary(subtract, number(count - 1), id), flipped,
                                 modulo(moved, count), plus(bits(~255U), convert(kUchar, moved)),
                                 plus(bits(~31U), swapped)});
}

Region Builder::declare_region(const std::string& name, const ElementType& element) {
  const bool in_order = dice_.chance(55);
  const unsigned count = in_order ? threads_ : (threads_ + 255) / 256 * 256;
  const Expression owner = in_order ? scope_.thread_id : shuffled_id(count);
  const unsigned slots = dice_.between(1, 4);
  const View view = allocate(name, element, Space::output, count * slots);
  return dice_.chance(50) ? Region{view, slots, owner, in_order ? thread_count_ : number(count)}
                          : Region{view, slots, times(owner, number(slots)), number(1)};
}

/// Each thread fills all of a private array, and its share of any other.
void Builder::initialize(const View& view, bool shared) {
  lines_.push_back(
      shared ? fill_array(draft_, view, scope_.thread_index.value, scope_.group_volume.value)
             : fill_array(draft_, view, number(0), number(1)));
}

/// A variable that is modelled as memory, so that pointers and references can lead to it.
View Builder::declare_private(const std::string& name, const ElementType& element,
                              const std::optional<Aggregate>& value) {
  View view = allocate(name, element, Space::thread, 1);
  view.form = Form::single;
  scope_.ambient[name] = view.parameter(element.name);
  lines_.back() =
      value ? store_element(view, number(0), *value)
            : store_element(view, number(0), std::vector(element.members.size(), scope_.thread_id));
  lines_.back().text.insert(0, element.name + " ");
  return view;
}

void Builder::declare_private_arrays() {
  for (unsigned left = dice_.between(1, 2); left > 0; --left) {
    const ElementType element = dice_.pick(elements_);
    const unsigned length = dice_.between(2, element.members.size() > 2 ? 4 : 12);
    const View view = allocate("own" + std::to_string(left), element, Space::thread, length);
    initialize(view, false);
    scope_.private_arrays.push_back(view);
    if (!is_plain_bits(element) || !dice_.chance(25)) continue;
    lines_.push_back(verbatim("auto " + view.name + "_bytes = (thread uchar*)" + view.name + ";"));
    scope_.private_arrays.push_back(bind(view.name + "_bytes", scalar(kUchar), Space::thread,
                                         length * element.size, program_.objects.size() - 1, 0));
  }
  if (draft_.uses(Feature::pointers) || dice_.chance(70)) return;
  // A vector whose component is chosen at run time. No pointer can lead into it.
  View view = allocate("components", scalar(dice_.pick(scope_.types)), Space::thread, 4);
  view.form = Form::components;
  scope_.ambient[view.name] = view.parameter(view.element.name + "4");
  lines_.back() = verbatim(view.element.name + "4 components = 0;");
  initialize(view, false);
  scope_.private_arrays.push_back(view);
}

void Builder::declare_atomics() {
  using enum Operator;
  const auto declare_counters = [&](const std::string& name, Space space) {
    Operator operation =
        dice_.pick({add, add, subtract, min, max, bit_and, bit_or, bit_xor, multiply});
    Type type = operation == multiply ? kUint : dice_.pick({kUint, kInt});
    if (space == Space::output && dice_.chance(25)) {
      type = dice_.pick({kFloat, kUlong});
      operation = type.is_real() ? add : dice_.pick({min, max});
    }
    scope_.counters.push_back({allocate(name, atomic(type), space, kCounters), operation});
    return scope_.counters.back().view;
  };
  declare_counters("counters", Space::output);
  scope_.tickets = allocate("tickets", atomic(kUint), Space::output, kCounters);
  scope_.own_atomics = allocate("cells", atomic(kUint), Space::output, threads_);
  if (!draft_.uses(Feature::shared_arrays)) return;
  scope_.shared_counters = declare_counters("tallies", Space::threadgroup);
  initialize(*scope_.shared_counters, true);
}

View Builder::declare_pointer(const View& like, unsigned length, const Expression& address) {
  View pointer = draft_.new_pointer("pointer", like.element, like.space, length, Form::array);
  lines_.push_back(assign(variable_of(pointer), address));
  lines_.back().text.insert(0, "auto ");
  scope_.ambient[pointer.name] = pointer.parameter(like.element.name);
  return pointer;
}

void Builder::declare_shared_arrays() {
  const unsigned length = volume(geometry_.threadgroup) + dice_.below(3);
  const bool is_mirrored = draft_.tries(Feature::overlapping_arguments, 75);
  if (is_mirrored || dice_.chance(20)) {
    const View all =
        allocate("boards", dice_.pick(elements_), Space::output, length * volume(geometry_.groups));
    scope_.shared_arrays.push_back(
        declare_pointer(all, length, address_of(all, times(group_id_.value, number(length)))));
    if (is_mirrored) declare_mirror(all, length);
  } else {
    for (unsigned left = dice_.between(1, 2); left > 0; --left) {
      ElementType element = dice_.pick(elements_);
      if (element.size * length > kLargestSharedArray) element = scalar(kUint);
      const Space space =
          left == 1 && dice_.chance(30) ? Space::threadgroup_argument : Space::threadgroup;
      scope_.shared_arrays.push_back(
          allocate("shared" + std::to_string(left), element, space, length));
      initialize(scope_.shared_arrays.back(), true);
    }
  }
  lines_.push_back(StatementGenerator::barrier());
}

void Builder::declare_simd_memory() {
  allocate("mailboxes", scalar(kUint), Space::threadgroup, volume(geometry_.threadgroup));
  if (!draft_.uses(Feature::tiles)) return;
  const Expression earlier =
      times(group_id_.value, number(volume(geometry_.threadgroup) / kSimdWidth));
  scope_.tiles = {
      allocate("factors", scalar(dice_.pick({kFloat, kHalf, kBfloat})), Space::input, kShortInput),
      allocate("products", scalar(kFloat), Space::output, 2 * threads_),
      plus(earlier, simdgroup_.value)};
}

/// Adds to `views` a pointer into those of the first `count` that are like the first.
void Builder::point_into(std::vector<View>& views, std::size_t count) {
  if (views.empty() || dice_.chance(30)) return;
  std::vector<View> targets;
  std::copy_if(views.begin(), views.begin() + count, std::back_inserter(targets),
               [&](const View& view) {
                 return view.element.name == views.front().element.name &&
                        qualifier(view.space) == qualifier(views.front().space);
               });
  const unsigned length = (std::ranges::min(targets, {}, &View::length).length + 1) / 2;
  scope_.pointers.push_back(
      {declare_pointer(views.front(), length, address_of(views.front(), number(0))), targets});
  lines_.push_back(statements_.aim(scope_.pointers.back()));
  views.push_back(scope_.pointers.back().view);
}

void Builder::declare_pointers() {
  point_into(scope_.inputs, Scope::kLongInputs);
  point_into(scope_.private_arrays, scope_.private_arrays.size());
  point_into(scope_.shared_arrays, scope_.shared_arrays.size());
  Region region = scope_.regions.front();
  const View original = region.view;
  const View twin = allocate("twin", original.element, Space::output, original.length);
  region.view = declare_pointer(twin, twin.length, address_of(twin, number(0)));
  scope_.pointers.push_back({region.view, {original, twin}});
  scope_.regions.push_back(region);
  lines_.push_back(statements_.aim(scope_.pointers.back()));
}

}  // namespace ingot::test::random
