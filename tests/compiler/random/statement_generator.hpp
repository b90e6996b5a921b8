#pragma once

#include "compiler/random/expression_generator.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// What a kernel may use. Each choice leads to a different layout of lanes on the CPU.
struct Features {
  bool sees_group = false;
  bool simd_calls = false;
  bool early_returns = false;
};

/// Where a statement stands in the kernel's control flow.
struct Context {
  unsigned depth = 0;
  bool converged = true;  ///< All unfinished threads of the threadgroup come here together.
  bool simd_calls = true;
  bool may_break = false;
  bool may_continue = false;
  /// The loop that a jump would leave keeps the threadgroup converged, so all must jump or none.
  bool jumps_together = false;
};

/// Makes statements without races: threads write only what they own, and they write threadgroup
/// memory only between two barriers.
class StatementGenerator {
 public:
  StatementGenerator(Dice& dice, Scope& scope, const Features& features)
      : dice_(dice), scope_(scope), features_(features) {}

  Variable new_variable(const std::string& prefix, Type type);
  [[nodiscard]] std::size_t variable_count() const { return variable_count_; }

  /// `epilogue` runs before each return.
  Statement body(const Statement& epilogue);

 private:
  ExpressionGenerator expressions(bool uniform = false) { return {dice_, scope_, uniform}; }
  Statement block(Context context);
  Statement statement(const Context& context);
  Statement simple_statement(const Context& context);
  Statement write(const View& view, const Expression& index);
  Statement write_shared(const View& view);
  Statement simd_call();
  Statement conditional(Context context);
  Statement conditional_jump(Context context);
  Statement selection(Context context);
  Statement loop(Context context);

  Dice& dice_;
  Scope& scope_;
  Features features_;
  Statement epilogue_;
  std::size_t variable_count_ = 0;
  int budget_ = 0;
};

}  // namespace ingot::test::random
