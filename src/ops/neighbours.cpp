#include "ops/neighbours.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <string>

#include "kernels/metal_type.hpp"
#include "ops/elementwise/source.hpp"
#include "ops/walk.hpp"
#include "support/arithmetic.hpp"

namespace ingot::detail {
namespace {

// These are as in neighbours.h, and the files that include it.

constexpr std::size_t kLanes = 32;
constexpr std::size_t kSimdgroups = 4;
constexpr std::size_t kMostColumns = 64;
constexpr std::uint32_t kFirstSlot = 10;
constexpr std::uint32_t kFirstFollowerSlot = 14;

struct Merging {
  std::uint32_t distance;
  std::uint32_t first_turned;
  float eps;
};

/// Absent if the elements are not evenly spaced.
std::optional<std::int64_t> stride_of(const Array& array) {
  const Walk walk(array.shape().lengths(), {array.strides()});
  if (walk.rank() != 1) return std::nullopt;
  return array.size() == 1 ? 1 : walk.stride(0, 0);
}

}  // namespace

std::optional<Streaming> Streaming::of(const Stream& stream, DType dtype, std::int64_t depth,
                                       std::int64_t columns, const StreamedWeights& weights,
                                       std::initializer_list<std::int64_t> pitches) {
  constexpr std::int64_t kSimdgroupTerms = 1024;
  constexpr std::int64_t kMostSimdgroups = 16;
  const std::int64_t team = (depth + kSimdgroupTerms - 1) / kSimdgroupTerms;
  if (!strengths_of(stream).warpgroups || size_of(dtype) != 2 || 2 * depth < kSimdgroupTerms ||
      team > kMostSimdgroups || !std::in_range<std::int32_t>(columns) ||
      !std::ranges::all_of(pitches, [](auto each) { return std::in_range<std::uint32_t>(each); })) {
    return std::nullopt;
  }
  const std::size_t tiles = divide_rounding_up<std::size_t>(columns, weights.tile);
  const std::size_t processors = processor_count(stream);
  const std::size_t most_teams = kMostSimdgroups / team;
  // One threadgroup leaves room on its processor for the next kernel's. A long product gains more
  // from a second of its own.
  const std::size_t at_once =
      (tiles * team > weights.short_shares * processors ? 2 : 1) * processors;
  const std::size_t teams = std::min(most_teams, std::bit_ceil(divide_rounding_up(tiles, at_once)));
  const std::size_t threadgroups =
      round_up(divide_rounding_up(tiles, teams * kMostColumns / weights.tile), at_once);
  return Streaming{static_cast<std::uint32_t>(team), static_cast<std::uint32_t>(teams),
                   depth % kSimdgroupTerms == 0, std::min(threadgroups, tiles)};
}

Array as_vector(const Array& array, std::int64_t length) {
  return Array::strided(array.buffer(), array.dtype(), {length}, {1}, array.byte_offset());
}

std::optional<std::size_t> Neighbours::start_in_result(const Array& view) const {
  const Array& result = product_.result;
  if (!is_result(view) || view.dtype() != result.dtype() || stride_of(view) != 1 ||
      view.byte_offset() < result.byte_offset()) {
    return std::nullopt;
  }
  const std::size_t start = (view.byte_offset() - result.byte_offset()) / size_of(view.dtype());
  return start + view.size() <= result.size() ? std::optional(start) : std::nullopt;
}

bool Neighbours::precede_by(const RowNorm& norm) {
  if (!product_.gains_from_norm ||
      !is_same_view(as_vector(norm.result, std::ssize(norm.result)), product_.x))
    return false;
  norm_ = &norm;
  return true;
}

bool Neighbours::follow_by(const RowRotation& rotation) {
  const auto features = static_cast<std::size_t>(rotation.x.shape().lengths().back());
  const std::optional<std::size_t> start = start_in_result(rotation.x);
  const auto lies_in_result = [&](const std::optional<Array>& array) {
    return array && is_result(*array);
  };
  if (!start || *start % features != 0 || product_.result.size() % features != 0 ||
      lies_in_result(rotation.frequencies) || lies_in_result(rotation.offsets)) {
    return false;
  }
  rotation_ = &rotation;
  distance_ = rotation.traditional ? 1 : features / 2;
  first_turned_ = *start;
  return true;
}

bool Neighbours::follow_by(const Expression& expression) {
  const std::size_t length = expression.shape().elements();
  // A gate multiplies one half of the result by a function of the other.
  const bool takes_halves = 2 * length == product_.result.size();
  const auto can_read = [&](const Array& input) {
    if (!is_result(input)) return stride_of(input).has_value();
    const std::optional<std::size_t> start = start_in_result(input);
    return start && *start % length == 0;
  };
  const auto can_write = [](const Expression::Output& output) {
    return stride_of(output.array).has_value();
  };
  if ((length != product_.result.size() && !takes_halves) ||
      kFirstFollowerSlot + expression.inputs.size() + expression.outputs.size() >=
          protocol::kBufferSlots ||
      std::ranges::none_of(expression.inputs, [&](const Array& x) { return is_result(x); }) ||
      !std::ranges::all_of(expression.inputs, can_read) ||
      !std::ranges::all_of(expression.outputs, can_write)) {
    return false;
  }
  expression_ = &expression;
  distance_ = takes_halves ? length : 1;
  return true;
}

std::string Neighbours::row_source(std::size_t simdgroups) const {
  const std::string_view type = metal_type(product_.x.dtype());
  if (norm_ == nullptr) return fmt::format("using MergedRow = PlainRow<{}>;\n", type);
  const std::size_t chunks = norm_->x.size() * size_of(norm_->x.dtype()) / 16;
  return fmt::format("using MergedRow = NormedRow<{}, {}, {}, {}>;\n", type, norm_->how,
                     divide_rounding_up(chunks, simdgroups * kLanes), simdgroups);
}

std::string Neighbours::follower_source() const {
  const std::string_view type = metal_type(product_.result.dtype());
  if (rotation_ != nullptr) return fmt::format("using MergedFollower = Rotated<{}>;\n", type);
  std::string members, body;
  if (expression_ != nullptr) {
    // The arrays' strides follow the constants.
    std::size_t count = 0;
    const auto element_of = [&](const Array& array, std::string_view qualifier) {
      const std::size_t index = count++;
      members += fmt::format("  {}device {}* array{} [[buffer({})]];\n", qualifier,
                             metal_type(array.dtype()), index, kFirstFollowerSlot + 1 + index);
      return fmt::format("then.array{}[result.column * long(constants[{}])]", index,
                         expression_->constants.size() + index);
    };
    std::vector<std::string> inputs;
    inputs.reserve(expression_->inputs.size());
    for (const Array& input : expression_->inputs) {
      inputs.push_back(!is_result(input)             ? element_of(input, "const ")
                       : start_in_result(input) == 0 ? "result.own"
                                                     : "result.other");
    }
    if (expression_->shape().elements() != product_.result.size()) {
      body = "    if (result.is_second) return;\n";
    }
    body += node_statements(expression_->nodes, inputs);
    for (const auto& [array, node] : expression_->outputs) {
      body += fmt::format("    {} = v{};\n", element_of(array, ""), node);
    }
  }
  return fmt::format(R"(struct MergedFollower {{
  constant ulong* constants [[buffer({})]];
{}}};
void follow(MergedFollower then, constant Merging&, Paired<{}> result) {{
    constant ulong* constants = then.constants;
{}}}
)",
                     kFirstFollowerSlot, members, type, body);
}

Builtin Neighbours::kernel(const Stream& stream, std::string_view name,
                           std::initializer_list<TemplateArgument> templates) const {
  std::vector<TemplateArgument> all = {product_.result.dtype(), "MergedRow", "MergedFollower"};
  all.insert(all.end(), templates);
  return {stream, "merged_products.metal", name, all, row_source(kSimdgroups) + follower_source()};
}

Builtin Neighbours::kernel(const Stream& stream, std::string_view name, const Streaming& streaming,
                           std::initializer_list<TemplateArgument> templates) const {
  std::vector<TemplateArgument> all = {product_.result.dtype(), "MergedRow",
                                       "MergedFollower",        streaming.team,
                                       streaming.teams,         streaming.is_whole};
  all.insert(all.end(), templates);
  return {stream, "streamed_products.metal", name, all,
          row_source(std::size_t{streaming.team} * streaming.teams) + follower_source()};
}

void Neighbours::bind_expression(Builtin& kernel) const {
  if (expression_ == nullptr) {
    kernel.value(std::uint64_t{0});
    return;
  }
  std::vector<Array> arrays = expression_->inputs;
  std::erase_if(arrays, [&](const Array& input) { return is_result(input); });
  for (const Expression::Output& output : expression_->outputs) arrays.push_back(output.array);
  std::vector<std::uint64_t> words = expression_->constants;
  for (const Array& array : arrays) words.push_back(stride_of(array).value());
  kernel.bytes(std::as_bytes(std::span(words)));
  for (const Array& array : arrays) kernel.buffer(array);
}

void Neighbours::bind(Builtin& kernel) const {
  kernel.skip_to(kFirstSlot).value(Merging{distance_, first_turned_, norm_ ? norm_->eps : 0});
  if (norm_ != nullptr) kernel.buffer(norm_->weight).buffer(norm_->bias).buffer(norm_->result);
  kernel.skip_to(kFirstFollowerSlot);
  if (rotation_ != nullptr) {
    kernel.buffer(rotation_->frequencies).buffer(rotation_->offsets).buffer(rotation_->result);
    kernel.bytes(rotation_->parameters);
  } else {
    bind_expression(kernel);
  }
}

void Neighbours::launch(Builtin& kernel, const Streaming& streaming) const {
  bind(kernel);
  kernel.launch(Threadgroups(streaming.threadgroups), kLanes * streaming.team * streaming.teams);
}

void Neighbours::launch(const Stream& stream, Builtin& kernel, std::size_t tiles,
                        std::size_t resident) const {
  bind(kernel);
  // Each threadgroup repeats the norm, so there are no more of them than can run at once.
  if (norm_ != nullptr) tiles = std::min(tiles, resident * processor_count(stream));
  kernel.launch(Threadgroups(tiles), kSimdgroups * kLanes);
}

void launch_alone(const Stream& stream, const RowProduct& product) {
  product.launch_with(stream, Neighbours(product));
  explain_last_launch(stream, [&] { return product; });
}

}  // namespace ingot::detail
