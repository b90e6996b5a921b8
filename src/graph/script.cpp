#include "graph/script.hpp"

#include <fmt/format.h>

#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "support/fail.hpp"

namespace ingot::detail {
namespace {

/// Copies of a handle are one value in a script, and views of one buffer are not.
const ArrayState* identity(const Array& array) { return Access::pointer(array).get(); }

[[noreturn]] void refuse(std::string_view what) {
  fail(ErrorKind::invalid_trace,
       "a shapeless function cannot use {}, whose sizes would stay those of the first call", what);
}

}  // namespace

Script::Script(Trace& trace)
    : inputs_(trace.inputs),
      actions_(std::exchange(trace.actions, std::nullopt).value()),
      outputs_(trace.outputs) {
  std::unordered_set<const ArrayState*> derived;
  for (const Array& input : inputs_) derived.insert(identity(input));
  const auto check = [&](List<Array> arrays) {
    for (const Array& array : arrays) {
      if (!derived.contains(identity(array))) {
        keep_fixed(trace, storage_of(array), "a view made from a buffer");
      }
    }
  };
  for (const Trace::Action& action : actions_) {
    if (const auto* command = std::get_if<Command>(&action)) {
      for (const Operand& operand : command->operands) {
        keep_fixed(trace, operand.storage, fmt::format("'{}'", command->name));
      }
      continue;
    }
    const auto& operation = std::get<TracedOperation>(action);
    if (operation.name == "slice" || operation.name == "slice_update") refuse(operation.name);
    check(operation.inputs);
    for (const Array& output : operation.outputs) derived.insert(identity(output));
  }
  check(outputs_);
}

void Script::keep_fixed(const Trace& trace, const Storage* storage, std::string_view what) {
  if (storage->is_placeholder() && !trace.is_made_directly(storage)) refuse(what);
  fixed_.push_back(storage->shared_from_this());
}

std::vector<Array> Script::perform(const Stream& stream, Trace& trace) const {
  for (const auto& storage : fixed_) {
    if (storage->is_placeholder()) trace.adopt(*storage);
  }
  std::unordered_map<const ArrayState*, Array> replacements;
  const auto replace = [&](List<Array> old, List<Array> fresh) {
    for (std::size_t i = 0; i < old.size(); ++i) replacements.emplace(identity(old[i]), fresh[i]);
  };
  const auto replaced = [&](std::vector<Array> arrays) {
    for (Array& array : arrays) {
      const auto found = replacements.find(identity(array));
      if (found != replacements.end()) array = found->second;
    }
    return arrays;
  };
  replace(inputs_, trace.inputs);
  for (const Trace::Action& action : actions_) {
    if (const auto* operation = std::get_if<TracedOperation>(&action)) {
      replace(operation->outputs, operation->repeat(stream, replaced(operation->inputs)));
    } else {
      trace.record(std::get<Command>(action));
    }
  }
  return replaced(outputs_);
}

}  // namespace ingot::detail
