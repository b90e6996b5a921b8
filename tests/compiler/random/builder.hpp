#pragma once

#include "compiler/random/program.hpp"
#include "compiler/random/statement_generator.hpp"

namespace ingot::test::random {

/// Declares what a random kernel works on, and puts the kernel together.
class Builder {
 public:
  Builder(std::uint64_t seed, const std::set<std::size_t>& omitted)
      : dice_(seed), features_(dice_, seed), statements_(dice_, scope_, features_, omitted) {}

  RandomKernel build();

 private:
  // In random_kernel.cpp.
  void choose_types();
  Index builtin(const std::string& name, Value highest, bool uniform,
                const std::function<Value(const Place&)>& value);
  Variable named(const std::string& prefix, Type type, const Expression& value);
  void declare_positions();
  void declare_group_builtins();
  void declare_variables();
  Statement epilogue();

  // In memory_declarations.cpp.
  ElementType output_element();
  View allocate(const std::string& name, const ElementType& element, Space space, unsigned length,
                const std::function<Bytes(Dice&)>& fill = {});
  void declare_parameter(const std::string& name, Space space, unsigned length,
                         const Expression& index);
  void declare_inputs();
  Expression shuffled_id(unsigned count);
  void declare_outputs();
  void initialize(const View& view, bool shared);
  void declare_private_arrays();
  void declare_atomics();
  View declare_pointer(const View& like, unsigned length, const Expression& address);
  void declare_shared_arrays();
  void declare_simd_memory();
  void point_into(std::vector<View>& views, std::size_t count);
  void declare_pointers();

  Dice dice_;
  Features features_;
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

}  // namespace ingot::test::random
