#include "ops/elementwise/source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "kernels/metal_type.hpp"

namespace ingot::detail {
namespace {

std::string_view spelling(Run run) {
  switch (run) {
    case Run::consecutive: return "Run::consecutive";
    case Run::repeated: return "Run::repeated";
    case Run::transposed: return "Run::transposed";
    default: return "Run::strided";
  }
}

std::string value_of(const Node& node, std::span<const std::string> inputs) {
  const std::string_view type = metal_type(node.dtype);
  const std::uint16_t first = node.operands[0];
  switch (node.kind) {
    case Node::Kind::input: return inputs[first];
    case Node::Kind::constant: return fmt::format("from_bits<{}>(constants[{}])", type, first);
    case Node::Kind::cast: return fmt::format("convert<{}>(v{})", type, first);
    default:
      return fmt::format("convert<{0}>(Elementwise<{0}>::{1}(widen(v{2})))", type, node.function,
                         fmt::join(std::span(node.operands).first(node.arity), "), widen(v"));
  }
}

}  // namespace

std::string node_statements(std::span<const Node> nodes, std::span<const std::string> inputs) {
  std::string text;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    text += fmt::format("    const auto v{} = {};\n", i, value_of(nodes[i], inputs));
  }
  return text;
}

std::string elementwise_source(const KernelForm& form) {
  const std::size_t inputs = form.runs.size() - form.outputs.size();
  std::vector<std::string_view> types(inputs);
  for (const Node& node : form.nodes) {
    if (node.kind == Node::Kind::input) types[node.operands[0]] = metal_type(node.dtype);
  }
  for (const std::uint16_t node : form.outputs) types.push_back(metal_type(form.nodes[node].dtype));

  std::vector<std::string> elements(inputs);
  for (std::size_t i = 0; i < inputs; ++i) elements[i] = fmt::format("chunk{}.at[i]", i);
  std::string parameters, before, body = node_statements(form.nodes, elements), after;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const std::string_view run = spelling(form.runs[i]);
    parameters += fmt::format("{}device {}* array{}, ", i < inputs ? "const " : "", types[i], i);
    if (i < inputs) {
      before += fmt::format("  const auto chunk{0} = place.load<{1}>(array{0}, {0});\n", i, run);
    } else {
      before += fmt::format("  Chunk<{}, {}> chunk{};\n", types[i], form.width, i);
      body += fmt::format("    chunk{}.at[i] = v{};\n", i, form.outputs[i - inputs]);
      after += fmt::format("  place.store<{1}>(array{0}, {0}, chunk{0});\n", i, run);
    }
  }
  return fmt::format(R"(#include "elementwise.h"
kernel void {name}({parameters}constant int* walk, constant ulong* constants,
                   uint2 position [[thread_position_in_grid]]) {{
  const Place<{rank}, {arrays}, {width}, {upright}> place(walk, position);
  if (!place.exists) return;
{before}  UNROLL for (int i = 0; i < {width}; ++i) {{
{body}  }}
{after}}}
)",
                     fmt::arg("name", kElementwiseKernel), fmt::arg("parameters", parameters),
                     fmt::arg("rank", form.rank), fmt::arg("arrays", types.size()),
                     fmt::arg("width", form.width), fmt::arg("upright", form.upright),
                     fmt::arg("before", before), fmt::arg("body", body), fmt::arg("after", after));
}

}  // namespace ingot::detail
