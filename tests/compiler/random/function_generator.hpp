#pragma once

#include "compiler/random/family.hpp"
#include "compiler/random/statement_generator.hpp"

namespace ingot::test::random {

/// The most calls of a recursive family that are under way at once.
inline constexpr unsigned kRecursionDepth = 8;

/// What sets a family apart from an ordinary function.
struct FamilyTraits {
  bool is_large = false;
  bool is_recursive = false;
  bool is_called_by_pointer = false;
};

/// Chooses a signature for one family, and writes its bodies.
class FunctionGenerator {
 public:
  FunctionGenerator(Draft& draft, StatementGenerator& statements, Family& family,
                    FamilyTraits traits)
      : draft_(draft),
        dice_(draft.dice),
        scope_(draft.scope),
        statements_(statements),
        family_(family),
        traits_(traits),
        kernel_(draft.scope) {}

  /// Afterwards the family is in scope, so later families and the kernel may call it.
  void generate();

 private:
  using Views = std::vector<View> Scope::*;

  void choose_kind();
  void add_template_parameters();
  Variable add_value(const std::string& prefix, Type type,
                     const std::function<Expression()>& argument);
  void add_values();
  void add_memory();
  void add_pointer(Views list, const View& model);
  void add_reference(Views list, const View& model);
  void add_output_reference();
  void add_copy(Views list, const View& model);
  void add_address(const View& formal, const std::function<Expression()>& argument);
  Statement return_statement();
  Statement recursive_call();
  Statement body();

  Draft& draft_;
  Dice& dice_;
  Scope& scope_;
  StatementGenerator& statements_;
  Family& family_;
  FamilyTraits traits_;
  Scope kernel_;  ///< The scope outside the family.
  bool recurs_twice_ = false;
  bool returns_copy_ = false;
  /// The parameters that are copies of an element, and the steps that make the copies.
  std::vector<View> copies_;
  std::vector<Statement> prologue_;
};

}  // namespace ingot::test::random
