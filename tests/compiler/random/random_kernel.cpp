#include "compiler/random/random_kernel.hpp"

#include "compiler/random/builder.hpp"
#include "compiler/random/element_type.hpp"

namespace ingot::test::random {
namespace {

constexpr std::array kAxes = {".x", ".y", ".z"};

}  // namespace

RandomKernel Builder::build() {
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

void Builder::choose_types() {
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

Index Builder::builtin(const std::string& name, Value highest, bool uniform,
                       const std::function<Value(const Place&)>& value) {
  Variable variable = statements_.new_variable("", kUint);
  variable.name = name;
  program_.builtins.push_back({variable.slot, value});
  return {value_of(variable), highest, uniform};
}

Variable Builder::named(const std::string& prefix, Type type, const Expression& value) {
  Variable variable = statements_.new_variable(prefix, type);
  lines_.push_back(declare(variable, value));
  return variable;
}

void Builder::declare_positions() {
  Expression flat = number(0);
  Expression count = number(1);
  for (std::size_t axis = 0; axis < 3; ++axis) {
    const std::string suffix = kAxes.at(axis);
    const unsigned length = geometry_.grid[axis];
    const unsigned size = geometry_.threadgroup[axis];
    const Index position = builtin("position" + suffix, length - 1, false, [=](const Place& at) {
      return at.group[axis] * size + at.local[axis];
    });
    const Index grid = builtin("grid" + suffix, length, true, [=](const Place&) { return length; });
    if (axis > 0 && length == 1) continue;
    scope_.indices.insert(scope_.indices.end(), axis == 0 ? 3 : 1, position);
    flat = axis == 0 ? position.value : plus(flat, times(position.value, count));
    count = axis == 0 ? grid.value : times(count, grid.value);
  }
  scope_.thread_id = value_of(named("id", kUint, flat));
  thread_count_ = value_of(named("count", kUint, count));
  scope_.indices.insert(scope_.indices.end(), 2, {scope_.thread_id, threads_ - 1});
}

void Builder::declare_group_builtins() {
  const unsigned threads = volume(geometry_.threadgroup);
  scope_.thread_index =
      builtin("index", threads - 1, false, [](const Place& at) { return at.index; });
  scope_.lane =
      builtin("lane", kSimdWidth - 1, false, [](const Place& at) { return at.index % kSimdWidth; });
  scope_.group_volume = builtin("(size.x * size.y * size.z)", threads, true,
                                [](const Place& at) { return volume(at.size); });
  simdgroup_ = builtin("simdgroup", threads / kSimdWidth, false,
                       [](const Place& at) { return at.index / kSimdWidth; });
  group_id_ =
      builtin("(group.x + groups.x * (group.y + groups.y * group.z))", volume(geometry_.groups) - 1,
              true, [all = geometry_.groups](const Place& at) {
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

void Builder::declare_variables() {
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
  scope_.flag = named("flag", kBool, compare(Relation::less, scope_.thread_id, number(50)));
  const Expression start =
      ExpressionGenerator(dice_, scope_, false).index_below(Scope::kIndexLimit);
  scope_.index_variable =
      named("i", dice_.pick({kUint, kUint, kInt, kShort, kUshort, kUlong}), start);
  scope_.indices.insert(scope_.indices.end(), 3,
                        {convert(kUint, value_of(scope_.index_variable)), Scope::kIndexLimit - 1});
}

/// Makes every variable, and an element of every array, show in the output.
Statement Builder::epilogue() {
  Expression digest = mix(value_of(scope_.flag), value_of(scope_.index_variable));
  for (const auto* variables : {&scope_.variables, &scope_.uniform_variables}) {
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

RandomKernel generate_kernel(std::uint64_t seed, const std::set<std::size_t>& omitted) {
  return Builder(seed, omitted).build();
}

}  // namespace ingot::test::random
