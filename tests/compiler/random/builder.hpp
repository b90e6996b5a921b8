#pragma once

#include <deque>

#include "compiler/random/family.hpp"
#include "compiler/random/program.hpp"
#include "compiler/random/statement_generator.hpp"

namespace ingot::test::random {

/// Declares what a random kernel works on, and puts the kernel together.
class Builder {
 public:
  Builder(std::uint64_t seed, const GeneratorOptions& options)
      : draft_(seed, options.switches), statements_(draft_, options.omitted) {}

  KernelSource build();
  /// After `build`, makes up arguments and interprets the kernel on them.
  Launch launch(unsigned plateau) { return program_.launch(dice_, plateau); }

 private:
  static constexpr unsigned kShortInput = 4500;

  // In builder.cpp.
  void choose_types();
  Index builtin(const std::string& name, Value highest, bool uniform,
                const std::function<Value(const Place&)>& value);
  Variable named(const std::string& prefix, Type type, const Expression& value);
  void declare_positions();
  void declare_group_builtins();
  void declare_variables();
  Statement epilogue();

  // In memory_declarations.cpp.
  std::size_t add_object(const std::string& name, const ElementType& element, Space space,
                         unsigned length, const std::function<Bytes(Dice&)>& fill = {});
  View bind(const std::string& name, const ElementType& element, Space space, unsigned length,
            std::size_t object, unsigned offset);
  View allocate(const std::string& name, const ElementType& element, Space space, unsigned length,
                const std::function<Bytes(Dice&)>& fill = {});
  void declare_parameter(const std::string& name, Space space, unsigned length,
                         const Expression& index);
  void declare_inputs();
  Expression shuffled_id(unsigned count);
  Region declare_region(const std::string& name, const ElementType& element);
  void initialize(const View& view, bool shared);
  View declare_private(const std::string& name, const ElementType& element,
                       const std::optional<Aggregate>& value = {});
  void declare_private_arrays();
  void declare_atomics();
  View declare_pointer(const View& like, unsigned length, const Expression& address);
  void declare_shared_arrays();
  void declare_simd_memory();
  void point_into(std::vector<View>& views, std::size_t count);
  void declare_pointers();

  // In feature_declarations.cpp.
  void declare_constant_table();
  void declare_floats();
  void declare_overlapping();
  void declare_mirror(const View& boards, unsigned length);
  void declare_overhang();
  void declare_rows();
  void declare_slate();
  void define_functions();

  Draft draft_;
  Dice& dice_ = draft_.dice;
  Scope& scope_ = draft_.scope;
  Geometry geometry_ = any_geometry(dice_, draft_.uses(Feature::tiles));
  unsigned threads_ = volume(geometry_.grid);
  StatementGenerator statements_;
  Program program_{geometry_};
  std::deque<Family> families_;  ///< Calls refer to these, so they must not move.
  std::vector<ElementType> elements_;
  std::vector<Statement> lines_;
  Expression thread_count_ = {};
  Index simdgroup_ = {};
  Index group_id_ = {};
};

}  // namespace ingot::test::random
