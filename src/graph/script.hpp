#pragma once

#include <vector>

#include "graph/trace.hpp"

namespace ingot::detail {

/// A function's calls of operations, which can be made again on inputs of other shapes without the
/// function.
class Script {
 public:
  /// Takes the trace's actions. Throws `invalid_trace` if the function did anything that holds for
  /// these shapes alone.
  explicit Script(Trace& trace);

  /// `trace` must be recording `stream`. Returns the outputs.
  std::vector<Array> perform(const Stream& stream, Trace& trace) const;

 private:
  /// Keeps memory that is the same for every shape. `what` names the culprit otherwise.
  void keep_fixed(const Trace& trace, const Storage* storage, std::string_view what);

  std::vector<Array> inputs_;
  std::vector<Trace::Action> actions_;
  std::vector<Array> outputs_;
  std::vector<std::shared_ptr<const Storage>> fixed_;
};

}  // namespace ingot::detail
