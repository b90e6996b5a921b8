#include "compiler/random/program.hpp"

#include "compiler/random/element_type.hpp"

namespace ingot::test::random {
namespace {

void run_threadgroup(const Program& program, const Extent& group,
                     const std::vector<std::shared_ptr<Bytes>>& memory) {
  const Extent size = program.geometry.size_of(group);
  std::vector<Thread> threads(volume(size));
  Active active;
  for (unsigned index = 0; index < threads.size(); ++index) {
    Thread& thread = threads[index] = {index, std::vector<Value>(program.variable_count), memory};
    for (std::size_t object = 0; object < memory.size(); ++object) {
      if (program.objects[object].space != Space::thread) continue;
      thread.objects[object] = std::make_shared<Bytes>(*memory[object]);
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

std::string Program::source(const Definitions& definitions,
                            const std::map<std::string, std::string>& declarations) const {
  std::string kernel = "kernel void test(";
  const auto add = [&](const std::string& name, const std::string& attribute) {
    kernel += (kernel.ends_with('(') ? "\n    " : ",\n    ") + declarations.at(name) + " [[" +
              attribute + "]]";
  };
  unsigned buffer = 0;
  for (const Argument& argument : arguments) {
    add(argument.name, argument.space == Space::threadgroup_argument
                           ? "threadgroup(0)"
                           : "buffer(" + std::to_string(buffer++) + ")");
  }
  for (const BuiltinArgument& builtin : kBuiltinArguments) add(builtin.name, builtin.attribute);
  kernel += ") " + body.text;
  // Warnings about such odd code would bury an error.
  return "#include <metal_stdlib>\n"
         "#pragma clang diagnostic ignored \"-Weverything\"\n"
         "using namespace metal;\n" +
         definitions.needed_by(kernel) + kernel;
}

Launch Program::launch(Dice& dice, unsigned plateau) const {
  Launch launch;
  std::vector<std::shared_ptr<Bytes>> memory;
  for (const auto& [name, element, space, length, fill] : objects) {
    launch.push_back(
        {name, element, fill ? fill(dice) : random_elements(dice, element, length, plateau), {}});
    memory.push_back(std::make_shared<Bytes>(launch.back().before));
  }
  for (unsigned group = 0; group < volume(geometry.groups); ++group) {
    run_threadgroup(*this, unflatten(group, geometry.groups), memory);
  }
  for (std::size_t object = 0; object < memory.size(); ++object) {
    launch[object].after = std::move(*memory[object]);
  }
  return launch;
}

}  // namespace ingot::test::random
