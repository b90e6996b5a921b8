#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <variant>
#include <vector>

#include "ops/elementwise/expression.hpp"
#include "ops/operation.hpp"

namespace ingot::detail {

struct TracedStep {
  std::string label;  ///< The public operations that it belongs to, if any.
  std::variant<Command, Expression> work;
};

std::vector<Operand> operands_of(const TracedStep& step);

inline const Storage* storage_of(const Array& array) { return &state_of(array.buffer()); }

/// What tells inputs apart that need different graphs.
void append_layout(std::vector<std::int64_t>& key, const Array& input);

/// The work of one call of a function, on placeholders for its inputs and intermediates.
class Trace final : public Tracer {
 public:
  enum class Role : std::uint8_t {
    input,
    intermediate,  ///< Outputs too.
    captured,      ///< Real memory.
  };

  /// What the function itself did: each call of an operation, and each command outside any.
  using Action = std::variant<TracedOperation, Command>;

  /// It makes a placeholder that is laid out as each example is.
  Trace(DeviceState& device, List<Array> examples);

  std::shared_ptr<Storage> allocate(std::size_t bytes) override;
  void record(Command command) override;
  void record(Expression expression) override;
  void record(TracedOperation operation) override;

  /// Lets the work use an intermediate of an earlier trace, as one of its own.
  void adopt(const Storage& intermediate);
  void finish(std::vector<Array> results);

  [[nodiscard]] Role role(const Storage* storage) const { return storages_.at(storage).role; }
  /// Every pass asks this of every operand, so it stays out of the table, which outgrows the cache.
  [[nodiscard]] bool is_intermediate(const Storage* storage) const {
    return storage->is_placeholder() && !input_storages_.contains(storage);
  }
  /// Whether the function allocated it itself, so that it has one size whatever the inputs are.
  [[nodiscard]] bool is_made_directly(const Storage* storage) const {
    return storages_.at(storage).made_directly;
  }

  std::vector<Array> inputs;
  std::vector<Array> outputs;
  std::vector<TracedStep> steps;
  std::vector<Action> actions;

 private:
  struct Known {
    std::shared_ptr<const Storage> owner;
    Role role;
    bool made_directly = false;
    std::size_t first_byte = 0;  ///< What lies before it in an input is not the caller's to touch.
  };

  void note_use(const Storage& storage, std::size_t offset);
  void note_uses(List<Array> arrays);

  DeviceState& device_;
  std::unordered_map<const Storage*, Known> storages_;
  std::unordered_set<const Storage*> input_storages_;
};

}  // namespace ingot::detail
