#include "compiler/random/builder.hpp"

#include "compiler/random/constant_generator.hpp"
#include "compiler/random/digest.hpp"
#include "compiler/random/element_type.hpp"
#include "compiler/random/struct_type.hpp"

namespace ingot::test::random {
namespace {

constexpr std::array kAxes = {".x", ".y", ".z"};

}  // namespace

KernelSource Builder::build() {
  using enum Feature;
  choose_types();
  std::vector<FunctionConstant> given;
  if (draft_.uses(constants)) given = define_constants(draft_);
  declare_positions();
  if (draft_.uses(group_builtins)) declare_group_builtins();
  declare_inputs();
  if (draft_.uses(constants)) declare_constant_table();
  for (const char* name : {"out0", "out1"}) {
    scope_.regions.push_back(declare_region(name, dice_.pick(elements_)));
  }
  declare_variables();
  if (draft_.uses(private_arrays)) declare_private_arrays();
  if (draft_.uses(structs))
    scope_.private_arrays.push_back(declare_private("object", elements_[0]));
  if (draft_.uses(calls)) {
    scope_.trace = scope_.private_arrays.emplace_back(declare_private("trace", scalar(kUint)));
  }
  if (draft_.uses(floats)) declare_floats();
  if (draft_.uses(atomics)) declare_atomics();
  if (draft_.uses(shared_arrays)) declare_shared_arrays();
  if (draft_.uses(simd_calls)) declare_simd_memory();
  if (draft_.uses(overlapping_arguments)) declare_overlapping();
  if (draft_.uses(stray_stores)) declare_overhang();
  if (draft_.uses(misaligned_vectors)) declare_rows();
  if (draft_.uses(lockstep)) declare_slate();
  const Statement ending = epilogue();
  if (draft_.uses(pointers)) declare_pointers();
  if (draft_.uses(calls)) define_functions();
  lines_.push_back(statements_.body(ending));
  program_.body = scoped(sequence(lines_));
  program_.variable_count = draft_.variable_count;

  return {.source = program_.source(draft_.definitions, scope_.ambient),
          .geometry = geometry_,
          .safe_math = draft_.uses(floats) || dice_.chance(10),
          .constants = given,
          .arguments = program_.arguments,
          .features = draft_.features,
          .statement_count = statements_.statement_count()};
}

void Builder::choose_types() {
  scope_.types = {kUint, kUint, kInt};
  const auto maybe = [&](std::initializer_list<Type> types) {
    if (dice_.chance(45)) scope_.types.insert(scope_.types.end(), types);
  };
  maybe({kChar, kUchar, kShort, kUshort});
  maybe({kLong, kUlong});
  maybe({kFloat, kFloat, kHalf, kBfloat});
  if (draft_.uses(Feature::structs)) elements_.push_back(define_struct(draft_));
  // They are few, so that arrays often have the same.
  while (elements_.size() < 3) {
    elements_.push_back(draft_.tries(Feature::aggregates, 65) ? any_aggregate(dice_, scope_.types)
                                                              : scalar(dice_.pick(scope_.types)));
  }
}

Index Builder::builtin(const std::string& name, Value highest, bool uniform,
                       const std::function<Value(const Place&)>& value) {
  Variable variable = draft_.new_variable("", kUint);
  variable.name = name;
  program_.builtins.push_back({variable.slot, value});
  return {value_of(variable), highest, uniform};
}

Variable Builder::named(const std::string& prefix, Type type, const Expression& value) {
  Variable variable = draft_.new_variable(prefix, type);
  lines_.push_back(declare(variable, value));
  scope_.ambient[variable.name] = type.name + (" " + variable.name);
  return variable;
}

void Builder::declare_positions() {
  for (const auto& [type, name, attribute] : kBuiltinArguments) {
    scope_.ambient[name] = type + (" " + std::string(name));
  }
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
  const Expression start = ExpressionGenerator(draft_).index_below(Scope::kIndexLimit);
  scope_.set_index_variable(
      named("i", dice_.pick({kUint, kUint, kInt, kShort, kUshort, kUlong}), start));
}

/// Makes every variable, and an element of every array, show in the output.
Statement Builder::epilogue() {
  Expression digest = digest_of_variables(scope_);
  for (const auto* views :
       {&scope_.private_arrays, &scope_.shared_arrays, &scope_.float_variables}) {
    for (const View& view : *views) digest = mix(digest, sample_of(draft_, view));
  }
  const View results = allocate("results", scalar(kUint), Space::output, threads_);
  return store(results, scope_.thread_id, results.element.members.front(), digest);
}

}  // namespace ingot::test::random
