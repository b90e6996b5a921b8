// The functions of a random kernel.
//
// A function has parameters of its own, whose arguments differ from call to call. It may also use
// the kernel's buffers, arrays and built-ins, which are *ambient*: those that its body mentions are
// passed on under the same names. So any statement of a kernel can stand in a function too.
#pragma once

#include "compiler/random/context.hpp"
#include "compiler/random/draft.hpp"

namespace ingot::test::random {

struct Parameter {
  std::string declaration;
  Variable variable;  ///< For memory, this holds the address.
  /// Makes up an argument from what is in scope at the time.
  std::function<Expression()> argument;
};

/// One or more functions with one signature. Several can call each other, or share a pointer.
struct Family {
  std::string name;
  /// The context of the bodies. A caller's has to allow whatever this does.
  Context needs = {};
  std::string attributes = {};
  bool is_large = false;
  /// The function is a method of a struct, whose members are the ambient names.
  bool is_method = false;
  bool is_called_by_pointer = false;
  std::vector<Parameter> template_parameters = {};
  std::vector<std::string> deduced_types = {};  ///< Template parameters that follow the others.
  std::vector<Parameter> parameters = {};
  /// In a recursive family, the last parameter. It says how many more times a function may recur.
  std::optional<Variable> depth = {};
  std::optional<View> result = {};  ///< Where the interpreter puts the value that is returned.
  std::vector<Statement> bodies = {};
  /// The ambient names that the bodies use. They are unknown until `define_family`.
  std::optional<std::vector<std::string>> ambient = {};

  unsigned cost = 0;  ///< An estimate of the statements that one call runs.
  unsigned call_sites = 0;
};

/// Once the bodies are written, finds the ambient names and adds the MSL to the definitions.
void define_family(Draft& draft, Family& family);

/// Calls one of the family with new arguments, and makes use of the result. A call from inside a
/// recursive family gives the `depth` that remains. The statement refers to `family`.
Statement any_call(Draft& draft, const Family& family, const std::optional<Expression>& depth = {});

}  // namespace ingot::test::random
