// Declares what a random kernel works on.
#include "compiler/random/random_kernel.hpp"

#include <algorithm>

#include "compiler/random/element_type.hpp"
#include "compiler/random/memory_statement.hpp"
#include "compiler/random/program.hpp"
#include "compiler/random/statement_generator.hpp"

namespace ingot::test::random {
namespace {

constexpr unsigned kLongInput = 66000;  // Past the range of a `ushort` index.
constexpr unsigned kShortInput = 4500;
constexpr unsigned kLargestParameter = 40;
constexpr unsigned kLargestSharedArray = 8200;  // In bytes.
constexpr unsigned kCounters = 8;
constexpr std::array kAxes = {".x", ".y", ".z"};

class Builder {
 public:
  Builder(std::uint64_t seed, const std::set<std::size_t>& omitted)
      : dice_(seed), statements_(dice_, scope_, features_, omitted) {}

  RandomKernel build() {
    choose_types();
    declare_positions();
    if (features_.sees_group) declare_group_builtins();
    declare_inputs();
    declare_outputs();
    declare_variables();
    if (features_.private_arrays) declare_private_arrays();
    if (features_.atomics) declare_atomics();
    if (features_.shared_arrays) declare_shared_arrays();
    if (features_.simd_calls) declare_simd_memory();
    const Statement ending = epilogue();
    if (features_.pointers) declare_pointers();
    lines_.push_back(statements_.body(ending));
    program_.body = scoped(sequence(lines_));
    program_.variable_count = statements_.variable_count();

    RandomKernel kernel{
        program_.source(), geometry_, dice_.chance(25), {}, statements_.statement_count()};
    // Where the data has plateaus, whole vectors go the same way and run the code without masks.
    for (const unsigned plateau : {1, 40, 5000})
      kernel.launches.push_back(program_.launch(dice_, plateau));
    return kernel;
  }

 private:
  void choose_types() {
    scope_.types = {kUint, kUint, kInt};
    const auto maybe = [&](std::initializer_list<Type> types) {
      if (dice_.chance(45)) scope_.types.insert(scope_.types.end(), types);
    };
    maybe({kChar, kUchar, kShort, kUshort});
    maybe({kLong, kUlong});
    maybe({kFloat, kFloat, kHalf, kBfloat});
    // They are few, so that arrays often have the same.
    while (elements_.size() < 3) {
      elements_.push_back(features_.aggregates && dice_.chance(65)
                              ? any_aggregate(dice_, scope_.types)
                              : scalar(dice_.pick(scope_.types)));
    }
  }

  /// What a store leaves in padding is unspecified.
  ElementType output_element() {
    const ElementType element = dice_.pick(elements_);
    return has_padding(element) ? scalar(element.members.front().type) : element;
  }

  View allocate(const std::string& name, const ElementType& element, Space space, unsigned length,
                const std::function<Bytes(Dice&)>& fill = {}) {
    View view{name, element, program_.objects.size(), length};
    program_.objects.push_back({view, space, fill});
    if (space >= Space::threadgroup) {
      lines_.push_back(verbatim((space == Space::threadgroup ? "threadgroup " : "") + element.name +
                                " " + name + "[" + std::to_string(length) + "];"));
    }
    return view;
  }

  Index builtin(const std::string& name, Value highest, bool uniform,
                const std::function<Value(const Place&)>& value) {
    Variable variable = statements_.new_variable("", kUint);
    variable.name = name;
    program_.builtins.push_back({variable.slot, value});
    return {value_of(variable), highest, uniform};
  }

  Variable named(const std::string& prefix, Type type, const Expression& value) {
    Variable variable = statements_.new_variable(prefix, type);
    lines_.push_back(declare(variable, value));
    return variable;
  }

  void declare_positions() {
    Expression flat = number(0);
    Expression count = number(1);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::string suffix = kAxes.at(axis);
      const unsigned length = geometry_.grid[axis];
      const unsigned size = geometry_.threadgroup[axis];
      const Index position = builtin("position" + suffix, length - 1, false, [=](const Place& at) {
        return at.group[axis] * size + at.local[axis];
      });
      const Index grid =
          builtin("grid" + suffix, length, true, [=](const Place&) { return length; });
      if (axis > 0 && length == 1) continue;
      scope_.indices.insert(scope_.indices.end(), axis == 0 ? 3 : 1, position);
      flat = axis == 0 ? position.value : plus(flat, times(position.value, count));
      count = axis == 0 ? grid.value : times(count, grid.value);
    }
    scope_.thread_id = value_of(named("id", kUint, flat));
    thread_count_ = value_of(named("count", kUint, count));
    scope_.indices.insert(scope_.indices.end(), 2, {scope_.thread_id, threads_ - 1});
  }

  void declare_group_builtins() {
    const unsigned threads = volume(geometry_.threadgroup);
    scope_.thread_index =
        builtin("index", threads - 1, false, [](const Place& at) { return at.index; });
    scope_.lane = builtin("lane", kSimdWidth - 1, false,
                          [](const Place& at) { return at.index % kSimdWidth; });
    scope_.group_volume = builtin("(size.x * size.y * size.z)", threads, true,
                                  [](const Place& at) { return volume(at.size); });
    simdgroup_ = builtin("simdgroup", threads / kSimdWidth, false,
                         [](const Place& at) { return at.index / kSimdWidth; });
    group_id_ =
        builtin("(group.x + groups.x * (group.y + groups.y * group.z))",
                volume(geometry_.groups) - 1, true, [all = geometry_.groups](const Place& at) {
                  return at.group[0] + all[0] * (at.group[1] + all[1] * at.group[2]);
                });
    scope_.indices.insert(scope_.indices.end(), {scope_.thread_index, scope_.thread_index,
                                                 scope_.lane, simdgroup_, group_id_});
    for (std::size_t axis = 0; axis < 3; ++axis) {
      if (geometry_.threadgroup[axis] == 1) continue;
      scope_.indices.push_back(builtin(std::string("local") + kAxes.at(axis),
                                       geometry_.threadgroup[axis] - 1, false,
                                       [=](const Place& at) { return at.local[axis]; }));
    }
  }

  void declare_parameter(const std::string& name, Space space, unsigned length,
                         const Expression& index) {
    const View view = allocate(name, scalar(kUchar), space, length, [length](Dice& dice) {
      return Bytes(length, dice.between(1, dice.chance(30) ? 2 : kLargestParameter));
    });
    const Variable variable = named("p", kUint, load(view, index, view.element.members.front()));
    scope_.parameters.push_back({value_of(variable), kLargestParameter, true});
  }

  void declare_inputs() {
    for (const char* name : {"first", "second", "third"})
      declare_parameter(name, Space::bytes, 1, number(0));
    if (features_.hidden_uniformity) {
      declare_parameter("echo", Space::input, threads_, scope_.thread_id);
      scope_.parameters.push_back(scope_.parameters.back());
    }
    scope_.inputs.push_back(allocate("in0", dice_.pick(elements_), Space::input, kLongInput));
    scope_.inputs.push_back(allocate("in1", dice_.pick(elements_), Space::input, kShortInput));
    if (dice_.chance(30))
      scope_.inputs.push_back(allocate("table", dice_.pick(elements_), Space::bytes, 48));
  }

  /// Gives each thread another number below `count`, which is a multiple of 256.
  Expression shuffled_id(unsigned count) {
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

  void declare_outputs() {
    for (const std::string name : {"out0", "out1"}) {
      const bool in_order = dice_.chance(55);
      const unsigned count = in_order ? threads_ : (threads_ + 255) / 256 * 256;
      const Expression owner = in_order ? scope_.thread_id : shuffled_id(count);
      const unsigned slots = dice_.between(1, 4);
      const View view = allocate(name, output_element(), Space::output, count * slots);
      scope_.regions.push_back(
          dice_.chance(50) ? Region{view, slots, owner, in_order ? thread_count_ : number(count)}
                           : Region{view, slots, times(owner, number(slots)), number(1)});
    }
  }

  void declare_variables() {
    for (const Index& parameter : {scope_.parameters.front(), scope_.parameters.back()}) {
      scope_.uniform_variables.push_back(named("u", dice_.pick(scope_.types), parameter.value));
    }
    const View& input = scope_.inputs.front();
    const Expression loaded = load(input, scope_.thread_id, input.element.members.front());
    for (unsigned left = dice_.between(2, 4); left > 0; --left) {
      const Type type = dice_.pick(scope_.types);
      scope_.variables.push_back(
          named("v", type, dice_.pick({loaded, loaded, scope_.thread_id, number(left)})));
    }
    const Expression start =
        ExpressionGenerator(dice_, scope_, false).index_below(Scope::kIndexLimit);
    scope_.index_variables.push_back(named("i", kUint, start));
    scope_.indices.insert(scope_.indices.end(), 3,
                          {value_of(scope_.index_variables.back()), Scope::kIndexLimit - 1});
  }

  /// Each thread fills all of a private array, and its share of any other.
  void initialize(const View& view, bool shared) {
    const Variable counter = named("n", kUint, shared ? scope_.thread_index.value : number(0));
    const Expression index = value_of(counter);
    const Expression value = plus(times(index, number(0x9E3779B1)), scope_.thread_id);
    lines_.push_back(
        repeat({counter, compare(Relation::less, index, number(view.length)),
                shared ? scope_.group_volume.value : number(1)},
               view.element.name.starts_with("atomic")
                   ? atomic_store(view, index, value)
                   : store_element(view, index, std::vector(view.element.members.size(), value))));
  }

  void declare_private_arrays() {
    for (unsigned left = dice_.between(1, 2); left > 0; --left) {
      const ElementType element = dice_.pick(elements_);
      const unsigned length = dice_.between(2, element.members.size() > 2 ? 4 : 12);
      const View view = allocate("own" + std::to_string(left), element, Space::thread, length);
      initialize(view, false);
      scope_.private_arrays.push_back(view);
      // A byte's worth of a floating-point number could be anything.
      const bool has_real = std::ranges::any_of(element.members, &Type::is_real, &Member::type);
      if (has_real || has_padding(element) || !dice_.chance(25)) continue;
      lines_.push_back(
          verbatim("auto " + view.name + "_bytes = (thread uchar*)" + view.name + ";"));
      scope_.private_arrays.push_back(
          {view.name + "_bytes", scalar(kUchar), view.object, length * element.size});
    }
    if (features_.pointers || dice_.chance(70)) return;
    // A vector whose component is chosen at run time. No pointer can lead into it.
    const View view = allocate("components", scalar(dice_.pick(scope_.types)), Space::thread, 4);
    lines_.back() = verbatim(view.element.name + "4 components = 0;");
    initialize(view, false);
    scope_.private_arrays.push_back(view);
  }

  void declare_atomics() {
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
    if (!features_.shared_arrays) return;
    scope_.shared_counters = declare_counters("tallies", Space::threadgroup);
    initialize(*scope_.shared_counters, true);
  }

  View declare_pointer(const View& like, unsigned length, const Expression& address) {
    const Variable variable = statements_.new_variable("pointer", kUlong);
    lines_.push_back(assign(variable, address));
    lines_.back().text.insert(0, "auto ");
    return {variable.name, like.element, like.object, length, variable.slot};
  }

  void declare_shared_arrays() {
    const unsigned length = volume(geometry_.threadgroup) + dice_.below(3);
    if (dice_.chance(20)) {
      const View all =
          allocate("boards", output_element(), Space::output, length * volume(geometry_.groups));
      scope_.shared_arrays.push_back(
          declare_pointer(all, length, address_of(all, times(group_id_.value, number(length)))));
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

  void declare_simd_memory() {
    allocate("mailboxes", scalar(kUint), Space::threadgroup, volume(geometry_.threadgroup));
    if (!features_.tiles) return;
    const Expression earlier =
        times(group_id_.value, number(volume(geometry_.threadgroup) / kSimdWidth));
    scope_.tiles = {allocate("factors", scalar(dice_.pick({kFloat, kHalf, kBfloat})), Space::input,
                             kShortInput),
                    allocate("products", scalar(kFloat), Space::output, 2 * threads_),
                    plus(earlier, simdgroup_.value)};
  }

  /// Adds to `views` a pointer into those of the first `count` that are like the first.
  void point_into(std::vector<View>& views, std::size_t count) {
    if (views.empty() || dice_.chance(30)) return;
    std::vector<View> targets;
    std::copy_if(views.begin(), views.begin() + count, std::back_inserter(targets),
                 [&](const View& view) { return view.element.name == views.front().element.name; });
    const unsigned length = (std::ranges::min(targets, {}, &View::length).length + 1) / 2;
    scope_.pointers.push_back(
        {declare_pointer(views.front(), length, address_of(views.front(), number(0))), targets});
    lines_.push_back(statements_.aim(scope_.pointers.back()));
    views.push_back(scope_.pointers.back().view);
  }

  void declare_pointers() {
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

  /// Makes every variable, and an element of every array, show in the output.
  Statement epilogue() {
    Expression digest = number(0);
    for (const auto* variables :
         {&scope_.variables, &scope_.uniform_variables, &scope_.index_variables}) {
      for (const Variable& variable : *variables) digest = mix(digest, value_of(variable));
    }
    for (const auto* arrays : {&scope_.private_arrays, &scope_.shared_arrays}) {
      for (const View& view : *arrays) {
        const Expression index = modulo(plus(scope_.thread_id, number(1)), view.length);
        digest = mix(digest, load(view, index, dice_.pick(view.element.members)));
      }
    }
    const View results = allocate("results", scalar(kUint), Space::output, threads_);
    return store(results, scope_.thread_id, results.element.members.front(), digest);
  }

  Dice dice_;
  Features features_{dice_};
  Geometry geometry_ = any_geometry(dice_, features_.tiles);
  unsigned threads_ = volume(geometry_.grid);
  Scope scope_ = {};
  StatementGenerator statements_;
  Program program_{geometry_};
  std::vector<ElementType> elements_;
  std::vector<Statement> lines_;
  Expression thread_count_ = {};
  Index simdgroup_ = {};
  Index group_id_ = {};
};

}  // namespace

RandomKernel generate_kernel(std::uint64_t seed, const std::set<std::size_t>& omitted) {
  return Builder(seed, omitted).build();
}

}  // namespace ingot::test::random
