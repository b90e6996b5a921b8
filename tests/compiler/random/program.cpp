#include "compiler/random/program.hpp"

#include "compiler/random/element_type.hpp"

namespace ingot::test::random {
namespace {

constexpr const char* kFunctions = R"(
uint fold(ulong x) { return uint(x) + uint(x >> 32); }
uint square(uint x) { return x * x; }
bool is_active(uint lane) { return ((simd_vote::vote_t)simd_ballot(true) >> lane) & 1; }
template <typename T> T if_active(uint lane, T value) { return is_active(lane) ? value : T(0); }
uint exchange(threadgroup uint* cells, uint lane, uint value, uint source) {
  cells[lane] = value;
  simdgroup_barrier(mem_flags::mem_threadgroup);
  value = is_active(source) ? cells[source] : 0;
  simdgroup_barrier(mem_flags::mem_threadgroup);
  return value;
}
template <typename A> void atomic_multiply(A* cell, uint factor) {
  uint seen = atomic_load_explicit(cell, memory_order_relaxed);
  while (!atomic_compare_exchange_weak_explicit(cell, &seen, seen * factor, memory_order_relaxed,
                                                memory_order_relaxed)) {}
}
)";

constexpr const char* kBuiltins =
    R"(    uint3 position [[thread_position_in_grid]], uint3 grid [[threads_per_grid]],
    uint3 local [[thread_position_in_threadgroup]], uint3 size [[threads_per_threadgroup]],
    uint3 group [[threadgroup_position_in_grid]], uint3 groups [[threadgroups_per_grid]],
    uint index [[thread_index_in_threadgroup]], uint lane [[thread_index_in_simdgroup]],
    uint simdgroup [[simdgroup_index_in_threadgroup]]) )";

bool is_argument(const Object& object) { return object.space < Space::threadgroup; }

void run_threadgroup(const Program& program, const Extent& group, std::vector<Bytes>& memory) {
  const Extent size = program.geometry.size_of(group);
  std::vector<Thread> threads(volume(size));
  std::vector<std::vector<Bytes>> private_memory(threads.size(), std::vector<Bytes>(memory.size()));
  Active active;
  for (unsigned index = 0; index < threads.size(); ++index) {
    Thread& thread = threads[index] = {index, std::vector<Value>(program.variable_count), {}};
    for (std::size_t object = 0; object < memory.size(); ++object) {
      const bool is_private = program.objects[object].space == Space::thread;
      thread.objects.push_back(is_private ? &(private_memory[index][object] = memory[object])
                                          : &memory[object]);
    }
    for (const Builtin& builtin : program.builtins) {
      thread.variables[builtin.slot] = builtin.value({group, size, unflatten(index, size), index});
    }
    active.push_back(&thread);
  }
  Waiting waiting;
  program.body.execute(active, waiting);
}

}  // namespace

std::string Program::source() const {
  static constexpr std::array kSpaces = {"constant ", "device const ", "device ", "threadgroup "};
  std::string text = std::string("#include <metal_stdlib>\nusing namespace metal;") + kStructs +
                     kFunctions + "kernel void test(\n";
  unsigned buffer = 0;
  for (const Object& object : objects) {
    if (!is_argument(object)) continue;
    const std::string binding = object.space == Space::threadgroup_argument
                                    ? "threadgroup(0)"
                                    : "buffer(" + std::to_string(buffer++) + ")";
    text += "    " +
            (kSpaces.at(static_cast<std::size_t>(object.space)) + object.view.element.name) + "* " +
            object.view.name + " [[" + binding + "]],\n";
  }
  return text + kBuiltins + body.text;
}

std::vector<Argument> Program::launch(Dice& dice, unsigned plateau) const {
  std::vector<Bytes> before;
  before.reserve(objects.size());
  for (const auto& [view, space, fill] : objects) {
    before.push_back(fill ? fill(dice) : random_elements(dice, view.element, view.length, plateau));
  }
  std::vector<Bytes> after = before;
  for (unsigned group = 0; group < volume(geometry.groups); ++group) {
    run_threadgroup(*this, unflatten(group, geometry.groups), after);
  }
  std::vector<Argument> arguments;
  for (const Object& object : objects) {
    if (!is_argument(object)) continue;
    const std::size_t at = object.view.object;
    arguments.push_back({object.view.name, object.space, std::move(before[at]),
                         object.space == Space::output ? std::move(after[at]) : Bytes()});
  }
  return arguments;
}

}  // namespace ingot::test::random
