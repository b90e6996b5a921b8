#pragma once

#include <set>

#include "compiler/random/context.hpp"
#include "compiler/random/expression_generator.hpp"

namespace ingot::test::random {

/// Makes statements without races: threads write only what they own, and they write what their
/// threadgroup shares only between two barriers.
class StatementGenerator {
 public:
  /// Statements whose numbers are in `omitted` are left out, which changes none of the others.
  StatementGenerator(Draft& draft, std::set<std::size_t> omitted)
      : draft_(draft), dice_(draft.dice), scope_(draft.scope), omitted_(std::move(omitted)) {}

  [[nodiscard]] std::size_t statement_count() const { return statement_count_; }
  /// An estimate of how many statements a thread runs, for all those made so far.
  [[nodiscard]] unsigned cost() const { return cost_; }

  /// The kernel's statements. `epilogue` runs before each return.
  Statement body(const Statement& epilogue);
  /// About `budget` statements, counting those that are nested.
  Statement run(const Context& context, unsigned budget);
  /// Gives the statement that `make` returns a number, by which it can be omitted.
  Statement numbered(const std::function<Statement()>& make);
  Statement aim(const Pointer& pointer);
  static Statement barrier();

 private:
  ExpressionGenerator expressions(bool uniform = false) {
    return ExpressionGenerator(draft_, uniform);
  }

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
  Statement write_region(const Region& region);
  Statement read_neighbours(const View& view);
  Statement write_shared();
  Statement read_shared_counter();
  Statement atomic();
  Statement simd_call(const Context& context);
  Statement tile_product();

  // In feature_statements.cpp.
  std::vector<std::function<Statement()>> feature_statements(const Context& context);
  Statement call(Family& family, const Context& context);
  Statement top_level_call(Family& family, const Context& context);
  Statement with_local_struct(const Context& context);

  // In lambda_statements.cpp.
  Statement lambda(const Context& context);
  Statement named_lambda(const Context& context);

  Draft& draft_;
  Dice& dice_;
  Scope& scope_;
  std::set<std::size_t> omitted_;
  Statement epilogue_;
  std::size_t statement_count_ = 0;
  unsigned cost_ = 0;
  int budget_ = 0;
};

}  // namespace ingot::test::random
