#pragma once

#include <set>

#include "compiler/random/expression_generator.hpp"
#include "compiler/random/features.hpp"
#include "compiler/random/statement.hpp"

namespace ingot::test::random {

/// Where a statement stands in the kernel's control flow.
struct Context {
  unsigned depth = 0;
  bool converged = true;  ///< All unfinished threads of the threadgroup come here together.
  bool simd_calls = true;
  bool may_break = false;
  bool may_continue = false;
  /// The loop that a jump would leave keeps the threadgroup converged, so all must jump or none.
  bool jumps_together = false;
  bool in_lambda = false;
};

/// Makes statements without races: threads write only what they own, and they write what their
/// threadgroup shares only between two barriers.
class StatementGenerator {
 public:
  /// Statements whose numbers are in `omitted` are left out, which changes none of the others.
  StatementGenerator(Dice& dice, Scope& scope, const Features& features,
                     std::set<std::size_t> omitted)
      : dice_(dice), scope_(scope), features_(features), omitted_(std::move(omitted)) {}

  Variable new_variable(const std::string& prefix, Type type);
  [[nodiscard]] std::size_t variable_count() const { return variable_count_; }
  [[nodiscard]] std::size_t statement_count() const { return statement_count_; }

  /// `epilogue` runs before each return.
  Statement body(const Statement& epilogue);
  Statement aim(const Pointer& pointer);
  static Statement barrier();

 private:
  ExpressionGenerator expressions(bool uniform = false) { return {dice_, scope_, uniform}; }

  // In statement_generator.cpp.
  Statement block(Context context);
  Statement statement(const Context& context);
  Statement any_statement(const Context& context);
  Statement conditional(Context context);
  Statement conditional_jump(Context context);
  Statement selection(Context context);
  Statement loop(Context context);
  Statement walk_pointer(Loop& header, const Expression& trips, std::vector<Statement>& before);

  // In simple_statements.cpp.
  Statement simple_statement(const Context& context);
  Statement assignment(const Context& context);
  Statement write(const View& view, const Expression& index);
  Statement write_region(const Region& region);
  Statement read_neighbours(const View& view);
  Statement write_shared();
  Statement read_shared_counter();
  Statement atomic();
  Statement simd_call(const Context& context);
  Statement tile_product();

  Dice& dice_;
  Scope& scope_;
  Features features_;
  std::set<std::size_t> omitted_;
  Statement epilogue_;
  std::size_t variable_count_ = 0;
  std::size_t statement_count_ = 0;
  int budget_ = 0;
};

}  // namespace ingot::test::random
