#include "ops/builtin.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <utility>
#include <vector>

#include "kernels/function_state.hpp"
#include "kernels/geometry.hpp"
#include "kernels/launcher.hpp"
#include "kernels/metal_type.hpp"
#include "ops/builtin_sources.hpp"
#include "runtime/stream_state.hpp"
#include "support/access.hpp"
#include "support/fail.hpp"
#include "support/lazy.hpp"
#include "support/memo.hpp"

namespace ingot::detail {
namespace {

/// Nothing lies here on disk: the sources carry their includes.
constexpr std::string_view kDirectory = "/<ingot>/";

struct HashInstantiation {
  std::size_t operator()(const Instantiation& key) const {
    std::size_t hash =
        std::hash<std::string_view>()(key.kernel) ^ std::hash<std::string>()(key.definitions);
    for (const auto& [value] : std::span(key.templates).first(key.count)) {
      hash = hash * 31 + std::hash<decltype(TemplateArgument::value)>()(value);
    }
    return hash;
  }
};

struct Spell {
  std::string operator()(DType dtype) const { return std::string(metal_type(dtype)); }
  std::string operator()(const auto& value) const { return fmt::format("{}", value); }
};

std::string source_of(const Instantiation& wanted) {
  const auto found = std::ranges::find(builtin_sources(), wanted.file, &BuiltinSource::name);
  if (found == builtin_sources().end()) fail(ErrorKind::internal, "no file {}", wanted.file);
  std::string text = fmt::format("#define ABSENT_SLOTS {}\n#line 1 \"{}\"\n{}{}",
                                 wanted.absent_slots, found->name, found->text, wanted.definitions);
  if (wanted.count == 0) return text;
  std::vector<std::string> words;
  for (const auto& [value] : std::span(wanted.templates).first(wanted.count)) {
    words.push_back(std::visit(Spell(), value));
  }
  return text + fmt::format("template [[host_name(\"{0}\")]] kernel decltype({1}) {1};\n",
                            wanted.kernel,
                            fmt::format("{}<{}>", wanted.kernel, fmt::join(words, ", ")));
}

/// Adds the headers that `text` names, so that a change to any other leaves its cached code valid.
void add_headers(std::string_view text, protocol::Files& headers) {
  for (const BuiltinSource& header : builtin_sources()) {
    if (text.find(fmt::format("#include \"{}\"", header.name)) != std::string_view::npos &&
        headers.emplace(fmt::format("{}{}", kDirectory, header.name), header.text).second) {
      add_headers(header.text, headers);
    }
  }
}

std::shared_ptr<FunctionState> instantiate(const Instantiation& key) {
  auto& known = process_wide(
      [] { return Memo<Instantiation, std::shared_ptr<FunctionState>, HashInstantiation>(); });
  return known.get(key, [&] { return generated_kernel(key.kernel, source_of(key)); });
}

}  // namespace

std::shared_ptr<FunctionState> generated_kernel(std::string_view name, std::string text) {
  protocol::Source source;
  source.path = fmt::format("{}{}.metal", kDirectory, name);
  source.working_directory = "/";
  source.math = protocol::MathMode::safe;
  add_headers(text, source.includes);
  source.text = std::move(text);
  auto unit = std::make_shared<const TranslationUnit>(std::move(source), std::string(name));
  return std::make_shared<FunctionState>(std::move(unit), std::string(name), ConstantBits(),
                                         /*is_trusted=*/true);
}

int processor_count(const Stream& stream) {
  return state_of(stream).device.backend().processor_count();
}

backend::Strengths strengths_of(const Stream& stream) {
  const auto& claimed = process_wide([]() -> std::optional<backend::Strengths> {
    const char* variable = std::getenv("INGOT_GPU_SCHEDULES");
    const std::string_view setting = variable != nullptr ? variable : "";
    if (setting == "amx") return backend::Strengths{false, false, false, false, true, true};
    if (setting != "1" && setting != "hopper") return std::nullopt;
    return backend::Strengths{.warpgroups = setting == "hopper"};
  });
  return claimed ? *claimed : state_of(stream).device.backend().strengths();
}

Builtin::Builtin(const Stream& stream, std::string_view file, std::string_view kernel,
                 List<TemplateArgument> templates, std::string definitions)
    : stream_(stream),
      instantiation_{.file = file,
                     .kernel = kernel,
                     .count = templates.size(),
                     .definitions = std::move(definitions)} {
  if (templates.size() > Instantiation::kMostTemplates)
    fail(ErrorKind::internal, "too many template arguments");
  std::ranges::copy(templates, instantiation_.templates.begin());
}

Builtin::Builtin(const Stream& stream, std::shared_ptr<FunctionState> function)
    : stream_(stream), function_(std::move(function)) {}

Builtin& Builtin::buffer(const Array& array) {
  arguments_.bind(next_slot_++, array);
  return *this;
}

Builtin& Builtin::buffer(const std::optional<Array>& array) {
  if (array) return buffer(*array);
  if (!state_of(stream_).device.backend().takes_null_buffers()) {
    instantiation_.absent_slots |= 1U << next_slot_;
  }
  arguments_.mark(next_slot_++, Slot::Kind::null);
  return *this;
}

Builtin& Builtin::buffer_from(const Array& array, std::size_t offset) {
  arguments_.bind_from(next_slot_++, array, offset);
  return *this;
}

Builtin& Builtin::skip_to(std::uint32_t slot) {
  while (next_slot_ < slot) buffer(std::nullopt);
  return *this;
}

Builtin& Builtin::bytes(std::span<const std::byte> data) {
  std::ranges::copy(data, arguments_.bind_bytes(next_slot_++, data.size()).begin());
  return *this;
}

void Builtin::launch(Threadgroups grid, Size threadgroup) {
  launch(make_geometry(grid, threadgroup));
}

void Builtin::launch(Threads grid, Size threadgroup) { launch(make_geometry(grid, threadgroup)); }

void Builtin::launch(const protocol::Geometry& geometry) {
  const StreamState& stream = state_of(stream_);
  Launcher(function_ ? function_ : instantiate(instantiation_), stream.device)
      .launch(stream, geometry, arguments_);
}

}  // namespace ingot::detail
