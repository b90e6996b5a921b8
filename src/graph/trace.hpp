#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <variant>
#include <vector>

#include "ops/elementwise/expression.hpp"
#include "ops/operation.hpp"

namespace ingot::detail {

struct TracedStep {
  std::string label;  ///< The public operations that it belongs to, if any.
  std::variant<Command, Expression> work;
  std::shared_ptr<const Meaning> meaning = {};  ///< Of the few commands that can be merged.
};

inline const Storage* storage_of(const Array& array) { return &state_of(array.buffer()); }

/// Calls `visit(storage, effect)`.
void for_each_operand(const TracedStep& step, const auto& visit) {
  if (const auto* command = std::get_if<Command>(&step.work)) {
    for (const Operand& operand : command->operands) visit(operand.storage, operand.effect);
    return;
  }
  const auto& expression = std::get<Expression>(step.work);
  for (const Array& input : expression.inputs) visit(storage_of(input), Effect::read);
  for (const auto& output : expression.outputs) visit(storage_of(output.array), Effect::write);
}

/// What tells inputs apart that need different graphs.
void append_layout(std::vector<std::int64_t>& key, const Array& input);

/// The work of one call of a function, on placeholders for its inputs and intermediates.
class Trace final : public Tracer {
 public:
  /// What the function itself did: each call of an operation, and each command outside any.
  using Action = std::variant<TracedOperation, Command>;

  /// It makes a placeholder that is laid out as each example is.
  Trace(DeviceState& device, List<Array> examples);

  std::shared_ptr<Storage> allocate(std::size_t bytes) override;
  void record(Command command) override;
  void check_runs_now(std::string_view operation) const override;
  void record(Expression expression) override;
  void record(TracedOperation operation) override;
  void explain_last_step(Meaning meaning) override;

  /// Lets the work use an intermediate of an earlier trace, as one of its own.
  void adopt(const Storage& intermediate);
  void finish(std::vector<Array> results);

  /// Removes the steps whose flag is set.
  void remove_steps(const std::vector<bool>& unwanted);

  /// Storages are numbered as the work first names them, so a pass can keep what it knows of them
  /// in an array, and walk that in order. A table of a long trace would miss the cache every time.
  [[nodiscard]] std::size_t number_of(const Storage* storage) const {
    return find(storage).value();
  }
  [[nodiscard]] std::size_t storage_count() const { return storages_.size(); }

  /// Outputs count too.
  [[nodiscard]] bool is_intermediate(const Storage* storage) const {
    return storage->is_placeholder() && number_of(storage) >= inputs.size();
  }
  /// Whether the function allocated it itself, so that it has one size whatever the inputs are.
  [[nodiscard]] bool is_made_directly(const Storage* storage) const {
    return storages_[number_of(storage)].made_directly;
  }

  std::vector<Array> inputs;
  std::vector<Array> outputs;
  std::vector<TracedStep> steps;
  /// Filled only if it is there.
  std::optional<std::vector<Action>> actions;

 private:
  struct Known {
    std::shared_ptr<const Storage> owner;
    bool made_directly = false;
  };

  [[nodiscard]] std::optional<std::size_t> find(const Storage* storage) const;
  std::shared_ptr<Storage> add_placeholder(std::size_t bytes,
                                           std::optional<std::size_t> first_input_byte = {});
  void add_outsider(const Storage& storage);
  void note_use(const Storage& storage, std::size_t offset);
  void note_uses(List<Array> arrays);

  DeviceState& device_;
  std::vector<Known> storages_;                                ///< The inputs first.
  std::unordered_map<const Storage*, std::size_t> outsiders_;  ///< Captured or adopted.
};

}  // namespace ingot::detail
