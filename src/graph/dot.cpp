#include "graph/dot.hpp"

#include <fmt/format.h>

#include <set>
#include <unordered_map>

namespace ingot::detail {
namespace {

/// Graphviz reads backslashes and entities inside quotes.
std::string escaped(std::string_view text) {
  std::string result;
  for (const char letter : text) {
    if (letter == '&' || static_cast<unsigned char>(letter) < ' ') {
      result += fmt::format("&#{};", static_cast<int>(letter));
      continue;
    }
    if (letter == '"' || letter == '\\') result += '\\';
    result += letter;
  }
  return result;
}

class Drawing {
 public:
  void add_array(std::string_view role, std::size_t index, const Array& array) {
    add(fmt::format("{} {}: {} {}", role, index, to_string(array.dtype()),
                    to_string(array.shape())),
        "ellipse");
  }

  void add(std::string_view label, std::string_view shape) {
    text_ += fmt::format("  n{} [label=\"{}\", shape={}];\n", ++nodes_, escaped(label), shape);
  }

  /// These two are about the node that was added last.
  void note_write(const Storage* storage) { writers_[storage] = nodes_; }
  void note_use(const Storage* storage) {
    if (const auto found = writers_.find(storage); found != writers_.end()) {
      arrows_.emplace(found->second, nodes_);
    }
  }

  void add_if_captured(const Storage* storage) {
    if (storage->is_placeholder() || storage->holds_arguments || writers_.contains(storage)) return;
    add(fmt::format("captured: {} bytes", storage->size), "cylinder");
    note_write(storage);
  }

  [[nodiscard]] std::string finish() const {
    std::string text = "digraph {\n" + text_;
    for (const auto& [from, to] : arrows_) text += fmt::format("  n{} -> n{};\n", from, to);
    return text + "}\n";
  }

 private:
  std::string text_;
  std::size_t nodes_ = 0;
  std::unordered_map<const Storage*, std::size_t> writers_;
  std::set<std::pair<std::size_t, std::size_t>> arrows_;
};

}  // namespace

std::string to_dot(const Trace& trace) {
  Drawing drawing;
  for (std::size_t i = 0; i < trace.inputs.size(); ++i) {
    drawing.add_array("input", i, trace.inputs[i]);
    drawing.note_write(storage_of(trace.inputs[i]));
  }
  for (const TracedStep& step : trace.steps) {
    const auto& command = std::get<Command>(step.work);
    for (const Operand& operand : command.operands) drawing.add_if_captured(operand.storage);
    drawing.add(step.label.empty() ? command.name : step.label, "box");
    for (const Operand& operand : command.operands) drawing.note_use(operand.storage);
    for (const Operand& operand : command.operands) {
      if (operand.effect == Effect::write) drawing.note_write(operand.storage);
    }
  }
  for (std::size_t i = 0; i < trace.outputs.size(); ++i) {
    drawing.add_if_captured(storage_of(trace.outputs[i]));
    drawing.add_array("output", i, trace.outputs[i]);
    drawing.note_use(storage_of(trace.outputs[i]));
  }
  return drawing.finish();
}

}  // namespace ingot::detail
