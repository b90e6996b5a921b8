#include "compiler/random/random_kernel.hpp"

#include <algorithm>

#include "compiler/random/statement_generator.hpp"

namespace ingot::test::random {
namespace {

constexpr unsigned kInputLength = 66000;  // Past the range of a `ushort` index.
constexpr unsigned kLargestElement = 16;
constexpr unsigned kLargestParameter = 40;
constexpr unsigned kCounters = 8;
constexpr std::array kAxes = {".x", ".y", ".z"};

constexpr const char* kPreamble = R"(#include <metal_stdlib>
using namespace metal;
struct Record { uint a; ushort b; char c; uchar d; int e; };
template <typename T> T if_active(uint lane, T value) {
  return ((simd_vote::vote_t)simd_ballot(true) >> lane) & 1 ? value : T(0);
}
kernel void test(device const uchar* input, constant uint* parameters, device uchar* output,
                 uint3 position [[thread_position_in_grid]], uint3 grid [[threads_per_grid]],
                 uint3 local [[thread_position_in_threadgroup]],
                 uint3 group [[threadgroup_position_in_grid]],
                 uint3 size [[threads_per_threadgroup]], uint index [[thread_index_in_threadgroup]],
                 uint lane [[thread_index_in_simdgroup]],
                 uint simdgroup [[simdgroup_index_in_threadgroup]]) )";

Expression number(Value value) { return literal(kUint, value); }
Expression plus(const Expression& a, const Expression& b) { return binary(Operator::add, a, b); }
Expression times(const Expression& a, const Expression& b) {
  return binary(Operator::multiply, a, b);
}

unsigned volume(const Extent& extent) { return extent[0] * extent[1] * extent[2]; }

Extent unflatten(unsigned index, const Extent& extent) {
  return {index % extent[0], index / extent[0] % extent[1], index / extent[0] / extent[1]};
}

ElementType scalar(Type type) { return {type.name, type.bits / 8, {{"", type, 0}}}; }

ElementType vector_of(Type type, unsigned length, bool packed = false) {
  const unsigned bytes = type.bits / 8;
  ElementType result{std::string(packed ? "packed_" : "") + type.name + std::to_string(length),
                     bytes * length,
                     {}};
  for (unsigned i = 0; i < length; ++i) {
    result.members.push_back({std::string(".") + "xyzw"[i], type, i * bytes});
  }
  return result;
}

ElementType any_element(Dice& dice) {
  if (dice.chance(60)) return scalar(any_type(dice));
  const ElementType record{
      "Record",
      12,
      {{".a", kUint, 0}, {".b", kUshort, 4}, {".c", kChar, 6}, {".d", kUchar, 7}, {".e", kInt, 8}}};
  return dice.pick({record, vector_of(kUint, 2), vector_of(kInt, 4), vector_of(kUchar, 4),
                    vector_of(kShort, 2), vector_of(kUshort, 4), vector_of(kUlong, 2),
                    vector_of(kUint, 3, /*packed=*/true)});
}

/// What the interpreter knows of a thread before it starts.
struct Place {
  Extent group;
  Extent size;
  Extent local;
  unsigned index;
};

class Builder {
 public:
  explicit Builder(std::uint64_t seed) : dice_(seed) {}

  RandomKernel build() {
    choose_launch();
    declare_builtins();
    declare_buffers();
    declare_variables();
    declare_private_arrays();
    if (features_.sees_group && dice_.chance(55)) declare_shared_arrays();
    program_.push_back(statements_.body(epilogue()));

    const Statement body = scoped(sequence(program_));
    kernel_.source = kPreamble + body.text;
    kernel_.input.resize(std::size_t{kInputLength} * kLargestElement);
    for (std::uint8_t& byte : kernel_.input) byte = dice_.below(256);
    kernel_.expected.resize(used(Space::output));
    for (unsigned group = 0; group < volume(groups_); ++group) {
      interpret(body, unflatten(group, groups_));
    }
    return kernel_;
  }

 private:
  struct Builtin {
    std::size_t slot;
    std::function<Value(const Place&)> value;
  };

  Features choose_features() {
    const bool sees_group = dice_.chance(75);
    return {sees_group, sees_group && dice_.chance(60), dice_.chance(50)};
  }

  void choose_launch() {
    kernel_.threadgroup = dice_.pick<Extent>(
        {{32, 1, 1}, {64, 1, 1},  {96, 1, 1}, {256, 1, 1}, {1, 1, 1},  {7, 1, 1},  {33, 1, 1},
         {50, 1, 1}, {100, 1, 1}, {8, 8, 1},  {16, 4, 1},  {32, 3, 1}, {64, 2, 1}, {5, 7, 1},
         {1, 40, 1}, {24, 3, 1},  {4, 4, 4},  {3, 5, 3},   {8, 2, 3},  {32, 2, 2}, {2, 1, 20}});
    const bool whole = dice_.chance(40);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const unsigned size = kernel_.threadgroup[axis];
      groups_[axis] = size == 1 && dice_.chance(70) ? 1 : dice_.between(1, axis == 0 ? 4 : 2);
      kernel_.grid[axis] = groups_[axis] * size - (whole ? 0 : dice_.below(size));
    }
  }

  Index builtin(const std::string& name, Value highest, bool uniform,
                const std::function<Value(const Place&)>& value) {
    Variable variable = statements_.new_variable("", kUint);
    variable.name = name;
    builtins_.push_back({variable.slot, value});
    return {value_of(variable), highest, uniform};
  }

  Expression named(const std::string& prefix, const Expression& value) {
    const Variable variable = statements_.new_variable(prefix, kUint);
    program_.push_back(declare(variable, value));
    return value_of(variable);
  }

  void declare_builtins() {
    for (std::uint32_t& parameter : kernel_.parameters) {
      parameter = dice_.chance(30) ? dice_.between(1, 2) : dice_.between(1, kLargestParameter);
      scope_.parameters.push_back(
          builtin("parameters[" + std::to_string(scope_.parameters.size()) + "]", kLargestParameter,
                  true, [parameter](const Place&) { return parameter; }));
    }
    Expression flat = number(0);
    Expression count = number(1);
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const std::string suffix = kAxes.at(axis);
      const unsigned length = kernel_.grid[axis];
      const unsigned size = kernel_.threadgroup[axis];
      const Index position = builtin("position" + suffix, length - 1, false, [=](const Place& at) {
        return at.group[axis] * size + at.local[axis];
      });
      const Index grid =
          builtin("grid" + suffix, length, true, [=](const Place&) { return length; });
      if (length > 1) scope_.indices.insert(scope_.indices.end(), axis == 0 ? 3 : 1, position);
      flat = axis == 0 ? position.value : plus(flat, times(position.value, count));
      count = axis == 0 ? grid.value : times(count, grid.value);
    }
    thread_id_ = named("id", flat);
    thread_count_ = named("count", count);
    scope_.indices.insert(scope_.indices.end(), 2, {thread_id_, volume(kernel_.grid) - 1});
    if (features_.sees_group) declare_group_builtins();
  }

  void declare_group_builtins() {
    const unsigned threads = volume(kernel_.threadgroup);
    scope_.thread_index =
        builtin("index", threads - 1, false, [](const Place& at) { return at.index; });
    scope_.lane = builtin("lane", kSimdWidth - 1, false,
                          [](const Place& at) { return at.index % kSimdWidth; });
    scope_.group_volume = builtin("(size.x * size.y * size.z)", threads, true,
                                  [](const Place& at) { return volume(at.size); });
    scope_.indices.insert(
        scope_.indices.end(),
        {scope_.thread_index, scope_.thread_index, scope_.lane,
         builtin("simdgroup", threads / kSimdWidth, false,
                 [](const Place& at) { return at.index / kSimdWidth; }),
         builtin("local.x", kernel_.threadgroup[0] - 1, false,
                 [](const Place& at) { return at.local[0]; }),
         builtin("local.y", kernel_.threadgroup[1] - 1, false,
                 [](const Place& at) { return at.local[1]; }),
         builtin("group.x", groups_[0] - 1, true, [](const Place& at) { return at.group[0]; })});
  }

  std::size_t& used(Space space) { return used_.at(static_cast<std::size_t>(space)); }

  View allocate(const std::string& name, const ElementType& element, Space space, unsigned length) {
    const View view{name, element, space, used(space), length};
    used(space) += (element.size * length / kLargestElement + 1) * kLargestElement;
    return view;
  }

  View output_view(const std::string& name, const ElementType& element, unsigned length) {
    View view = allocate(name, element, Space::output, length);
    program_.push_back(verbatim("auto " + name + " = (device " + element.name + "*)(output + " +
                                std::to_string(view.offset) + ");"));
    return view;
  }

  void declare_buffers() {
    const unsigned threads = volume(kernel_.grid);
    results_ = output_view("results", scalar(kUlong), threads);
    scope_.counters = output_view("counters", {"atomic_uint", 4, {{"", kUint, 0}}}, kCounters);
    const Expression reversed =
        binary(Operator::subtract, thread_count_, plus(thread_id_, number(1)));
    for (const std::string suffix : {"0", "1", "2"}) {
      const ElementType element = any_element(dice_);
      scope_.inputs.push_back({"in" + suffix, element, Space::input, 0, kInputLength});
      program_.push_back(
          verbatim("auto in" + suffix + " = (device const " + element.name + "*)input;"));

      const View view = output_view("out" + suffix, any_element(dice_), threads * Region::kSlots);
      const Expression owner = dice_.chance(75) ? thread_id_ : reversed;
      scope_.regions.push_back(dice_.chance(60)
                                   ? Region{view, owner, thread_count_}
                                   : Region{view, times(owner, number(Region::kSlots)), number(1)});
    }
  }

  void declare_variables() {
    for (const Index& parameter : scope_.parameters) {
      scope_.uniform_variables.push_back(statements_.new_variable("u", any_type(dice_)));
      program_.push_back(declare(scope_.uniform_variables.back(), parameter.value));
    }
    const View& input = scope_.inputs.front();
    const Expression loaded = load(input, thread_id_, input.element.members.front());
    for (unsigned left = dice_.between(2, 5); left > 0; --left) {
      scope_.variables.push_back(statements_.new_variable("v", any_type(dice_)));
      program_.push_back(
          declare(scope_.variables.back(), dice_.pick({loaded, loaded, thread_id_, number(left)})));
    }
  }

  /// Runs `body` for `start`, `start + step` and so on, below `end`.
  void add_loop(const Expression& start, unsigned end, const Expression& step,
                const std::function<Statement(const Expression&)>& body) {
    const Variable counter = statements_.new_variable("n", kUint);
    const Expression index = value_of(counter);
    program_.push_back(declare(counter, start));
    program_.push_back(
        repeat({counter, compare(Relation::less, index, number(end)), step}, body(index)));
  }

  View declare_array(const std::string& name, Space space, unsigned length, const Expression& start,
                     const Expression& step) {
    View view = allocate(name, any_element(dice_), space, length);
    program_.push_back(verbatim((space == Space::threadgroup ? "threadgroup " : "") +
                                view.element.name + " " + name + "[" + std::to_string(length) +
                                "];"));
    add_loop(start, length, step, [&](const Expression& index) {
      const Expression value = plus(times(index, number(0x9E3779B1)), thread_id_);
      return store_element(view, index, std::vector(view.element.members.size(), value));
    });
    return view;
  }

  void declare_private_arrays() {
    for (unsigned left = dice_.below(3); left > 0; --left) {
      const std::string name = "own" + std::to_string(left);
      const View view =
          declare_array(name, Space::thread, dice_.between(2, 12), number(0), number(1));
      scope_.private_arrays.push_back(view);
      if (!dice_.chance(25)) continue;
      program_.push_back(verbatim("auto " + name + "_bytes = (thread uchar*)" + name + ";"));
      scope_.private_arrays.push_back({name + "_bytes", scalar(kUchar), Space::thread, view.offset,
                                       view.length * view.element.size});
    }
  }

  void declare_shared_arrays() {
    for (unsigned left = dice_.between(1, 2); left > 0; --left) {
      scope_.shared_arrays.push_back(
          declare_array("shared" + std::to_string(left), Space::threadgroup,
                        volume(kernel_.threadgroup) + dice_.below(3), scope_.thread_index.value,
                        scope_.group_volume.value));
    }
    program_.push_back(verbatim("threadgroup_barrier(mem_flags::mem_threadgroup);"));
  }

  /// Makes every variable, and an element of every array, show in the output.
  Statement epilogue() {
    Expression digest = literal(kUlong, 0);
    const auto mix = [&](const Expression& value) {
      digest = plus(times(digest, number(1000003)), value);
    };
    for (const Variable& variable : scope_.variables) mix(value_of(variable));
    for (const Variable& variable : scope_.uniform_variables) mix(value_of(variable));
    for (const auto* arrays : {&scope_.private_arrays, &scope_.shared_arrays}) {
      for (const View& view : *arrays) {
        const Expression index =
            binary(Operator::remainder, plus(thread_id_, number(1)), number(view.length));
        mix(load(view, index, dice_.pick(view.element.members)));
      }
    }
    return store(results_, thread_id_, results_.element.members.front(), digest);
  }

  void interpret(const Statement& body, const Extent& group) {
    Extent size;
    for (std::size_t axis = 0; axis < 3; ++axis) {
      const unsigned full = kernel_.threadgroup[axis];
      size[axis] = std::min(full, kernel_.grid[axis] - group[axis] * full);
    }
    Bytes shared(used(Space::threadgroup));
    std::vector<Bytes> private_memory(volume(size), Bytes(used(Space::thread)));
    std::vector<Thread> threads(volume(size));
    Active active;
    for (unsigned index = 0; index < threads.size(); ++index) {
      Thread& thread = threads[index];
      thread = {index,
                std::vector<Value>(statements_.variable_count()),
                {&kernel_.input, &kernel_.expected, &shared, &private_memory[index]}};
      for (const Builtin& source : builtins_) {
        thread.variables[source.slot] = source.value({group, size, unflatten(index, size), index});
      }
      active.push_back(&thread);
    }
    Waiting waiting;
    body.execute(active, waiting);
  }

  Dice dice_;
  Features features_ = choose_features();
  Scope scope_ = {};
  StatementGenerator statements_{dice_, scope_, features_};
  RandomKernel kernel_ = {};
  Extent groups_ = {};
  std::array<std::size_t, 4> used_ = {};
  std::vector<Builtin> builtins_;
  std::vector<Statement> program_;
  Expression thread_id_ = {};
  Expression thread_count_ = {};
  View results_ = {};
};

}  // namespace

RandomKernel generate_kernel(std::uint64_t seed) { return Builder(seed).build(); }

}  // namespace ingot::test::random
