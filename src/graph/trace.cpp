#include "graph/trace.hpp"

#include <utility>

#include "ops/neighbours.hpp"
#include "runtime/array_state.hpp"
#include "support/arithmetic.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

/// Kernels are chosen by alignment up to the first of these, and vendors' up to the second.
constexpr std::size_t kVectorBytes = 16;
constexpr std::size_t kBlockBytes = 256;

/// An offset that is never aligned better than the input's, and that few inputs differ in.
std::size_t representative_offset(const Array& input) {
  const std::uint64_t address = input.device_address();
  return address % kBlockBytes == 0 ? 0 : kVectorBytes + address % kVectorBytes;
}

}  // namespace

void append_layout(std::vector<std::int64_t>& key, const Array& input) {
  key.insert(key.end(),
             {static_cast<std::int64_t>(input.dtype()), static_cast<std::int64_t>(input.rank()),
              static_cast<std::int64_t>(representative_offset(input))});
  key.insert(key.end(), input.shape().lengths().begin(), input.shape().lengths().end());
  key.insert(key.end(), input.strides().begin(), input.strides().end());
}

Trace::Trace(DeviceState& device, List<Array> examples) : device_(device) {
  for (const Array& example : examples) {
    const ArrayState& view = state_of(example);
    const std::size_t before = view.offset - view.begin;
    const std::size_t offset = round_up(before, kBlockBytes) + representative_offset(example);
    auto storage = add_placeholder(offset + view.end - view.offset, offset - before);
    inputs.push_back(Array::strided(Access::wrap<Buffer>(std::move(storage)), view.dtype,
                                    view.shape, view.strides, offset));
  }
}

std::optional<std::size_t> Trace::find(const Storage* storage) const {
  if (storage->number < storages_.size() && storages_[storage->number].owner.get() == storage) {
    return storage->number;
  }
  const auto found = outsiders_.find(storage);
  return found == outsiders_.end() ? std::nullopt : std::optional(found->second);
}

std::shared_ptr<Storage> Trace::add_placeholder(std::size_t bytes,
                                                std::optional<std::size_t> first_input_byte) {
  auto storage =
      std::make_shared<Storage>(device_, bytes, Placeholder{storages_.size(), first_input_byte});
  storages_.push_back({storage});
  return storage;
}

void Trace::add_outsider(const Storage& storage) {
  storages_.push_back({storage.shared_from_this(), storage.is_placeholder()});
  outsiders_.emplace(&storage, storages_.size() - 1);
}

std::shared_ptr<Storage> Trace::allocate(std::size_t bytes) {
  auto storage = add_placeholder(bytes);
  storages_.back().made_directly = current_operation.empty();
  return storage;
}

void Trace::adopt(const Storage& intermediate) {
  if (!find(&intermediate)) add_outsider(intermediate);
}

void Trace::note_use(const Storage& storage, std::size_t offset) {
  if (!find(&storage)) {
    storage.check_is_real();
    add_outsider(storage);
  } else if (offset < storage.first_input_byte.value_or(0)) {
    fail(ErrorKind::invalid_trace,
         "a compiled function may use only the elements of an input, not the buffer around them");
  }
}

void Trace::note_uses(List<Array> arrays) {
  for (const Array& array : arrays) note_use(*storage_of(array), state_of(array).begin);
}

void Trace::record(Command command) {
  for (const Operand& operand : command.operands) note_use(*operand.storage, operand.offset);
  if (actions && current_operation.empty()) actions->emplace_back(command);
  steps.push_back({std::string(current_operation), std::move(command)});
}

void Trace::check_runs_now(std::string_view operation) const {
  fail(ErrorKind::invalid_trace,
       "{} cannot be part of a compiled function, whose work has not run when it is traced",
       operation);
}

void Trace::record(Expression expression) {
  note_uses(expression.inputs);
  for (const Expression::Output& output : expression.outputs) note_uses({output.array});
  steps.push_back({std::string(current_operation), std::move(expression)});
}

void Trace::record(TracedOperation operation) {
  note_uses(operation.inputs);
  if (actions) actions->emplace_back(std::move(operation));
}

void Trace::explain_last_step(Meaning meaning) {
  steps.back().meaning = std::make_shared<const Meaning>(std::move(meaning));
}

void Trace::remove_steps(const std::vector<bool>& unwanted) {
  std::erase_if(steps, [&](const TracedStep& step) { return unwanted[&step - steps.data()]; });
}

void Trace::finish(std::vector<Array> results) {
  note_uses(results);
  outputs = std::move(results);
}

}  // namespace ingot::detail
