// The verb that checks a body-only kernel, and writes its descriptor as C++.
#include <fmt/format.h>

#include <algorithm>
#include <cstdio>
#include <optional>
#include <stdexcept>

#include "cli/build_files.hpp"
#include "cli/commands.hpp"
#include "cli/files.hpp"
#include "cli/text.hpp"

namespace ingot::cli {
namespace {

/// Long enough to be in device memory, which the signature of a tiny input is not.
constexpr int kExampleLength = 1024;

/// A kernel, and the call that it is checked with.
struct Example {
  BodyKernelDescriptor kernel;
  std::vector<ArraySpec> inputs;
  BodyDispatch dispatch;
};

std::optional<DType> find_dtype(std::string_view name) {
  for (const DType dtype : {DType::boolean, DType::int8, DType::uint8, DType::int16, DType::uint16,
                            DType::int32, DType::uint32, DType::int64, DType::uint64,
                            DType::float16, DType::bfloat16, DType::float32, DType::complex64}) {
    if (to_string(dtype) == name) return dtype;
  }
  return std::nullopt;
}

void add_template(Example& example, const std::string& name, std::string_view value) {
  const auto add = [&](TemplateKind kind, auto argument) {
    example.kernel.templates.push_back({name, kind});
    example.dispatch.templates.push_back({name, argument});
  };
  if (const auto dtype = find_dtype(value)) return add(TemplateKind::dtype, *dtype);
  if (const auto number = parse_number<int>(value)) return add(TemplateKind::integer, *number);
  if (value == "true" || value == "false") return add(TemplateKind::boolean, value == "true");
  throw std::invalid_argument(
      fmt::format("--template {}={}: expected a dtype such as float32, an integer, true or false",
                  name, value));
}

std::pair<DTypeConstraint, DType> parse_dtype(const Example& example, std::string_view text) {
  if (const auto dtype = find_dtype(text)) return {*dtype, *dtype};
  for (const auto& [name, value] : example.dispatch.templates) {
    const DType* dtype = std::get_if<DType>(&value);
    if (name == text && dtype != nullptr) return {TemplateDType{name}, *dtype};
  }
  throw std::invalid_argument(
      fmt::format("'{}' is neither a dtype such as float32 nor a --template that is one", text));
}

void add_input(Example& example, const std::string& name, std::string_view value) {
  const std::vector<std::string_view> parts = split_at_commas(value);
  const auto [constraint, dtype] = parse_dtype(example, parts[0]);
  const std::string_view form = parts.size() > 1 ? value.substr(parts[0].size() + 1) : "";
  InputAccess access = InputAccess::read;
  if (form == "in_place") {
    access = InputAccess::in_place;
  } else if (form == "atomic") {
    access = InputAccess::atomic;
  } else if (!form.empty() && form != "scalar") {
    throw std::invalid_argument(fmt::format(
        "--in {}={}: expected scalar, in_place or atomic after the comma", name, value));
  }
  example.kernel.inputs.push_back({name, constraint, access});
  example.inputs.emplace_back(form == "scalar" ? Shape() : Shape(kExampleLength), dtype);
}

std::string read_text(const std::filesystem::path& path) {
  // The text lands in the middle of a file, where a byte-order mark is an error.
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  const std::string text = read_file(path);
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size() : 0);
}

Example make_example(const BodyOptions& body, const LibraryOptions& options) {
  Example example;
  BodyKernelDescriptor& kernel = example.kernel;
  kernel.name = body.build.embed.empty() ? "body" : body.build.embed;
  kernel.body = read_text(body.source);
  kernel.body_origin.file = body.source;
  if (!body.header.empty()) kernel.header = read_text(body.header);
  kernel.header_origin.file = body.header;
  kernel.row_contiguous = !body.strided_inputs;
  kernel.atomic_outputs = body.atomic_outputs;
  kernel.math = options.math;
  kernel.include_directories = options.include_directories;
  kernel.defines = options.defines;
  for (const auto& [name, value] : body.templates) add_template(example, name, value);
  for (const auto& [name, value] : body.inputs) add_input(example, name, value);
  for (const auto& [name, value] : body.outputs) {
    const auto [constraint, dtype] = parse_dtype(example, value);
    kernel.outputs.push_back({name, constraint});
    example.dispatch.outputs.emplace_back(kExampleLength, dtype);
  }
  return example;
}

std::string spell(const std::string& text) {
  return fmt::format("std::string({})", string_expression(text));
}

std::string spell(const DTypeConstraint& constraint) {
  if (const auto* parameter = std::get_if<TemplateDType>(&constraint)) {
    return fmt::format("ingot::TemplateDType{{{}}}", spell(parameter->parameter));
  }
  return fmt::format("ingot::DType{{{}}}", fmt::underlying(std::get<DType>(constraint)));
}

std::string spell(const BodyKernelDescriptor& kernel) {
  std::string code = "[] {\n  ingot::BodyKernelDescriptor kernel;\n";
  const auto set = [&](std::string_view field, const auto& value) {
    code += fmt::format("  kernel.{} = {};\n", field, value);
  };
  const auto append = [&](std::string_view field, const std::string& value) {
    code += fmt::format("  kernel.{}.push_back({{{}}});\n", field, value);
  };
  set("name", spell(kernel.name));
  set("body", spell(kernel.body));
  set("body_origin.file", spell(kernel.body_origin.file));
  set("header", spell(kernel.header));
  set("header_origin.file", spell(kernel.header_origin.file));
  set("row_contiguous", kernel.row_contiguous);
  set("atomic_outputs", kernel.atomic_outputs);
  set("math", fmt::format("ingot::MathMode{{{}}}", fmt::underlying(kernel.math)));
  for (const auto& [name, dtype, access] : kernel.inputs) {
    append("inputs", fmt::format("{}, {}, ingot::InputAccess{{{}}}", spell(name), spell(dtype),
                                 fmt::underlying(access)));
  }
  for (const auto& [name, dtype] : kernel.outputs)
    append("outputs", spell(name) + ", " + spell(dtype));
  for (const auto& [name, kind] : kernel.templates) {
    append("templates",
           fmt::format("{}, ingot::TemplateKind{{{}}}", spell(name), fmt::underlying(kind)));
  }
  for (const auto& path : kernel.include_directories)
    append("include_directories", spell(path.string()));
  for (const std::string& define : kernel.defines) append("defines", spell(define));
  return code + "  return ingot::BodyKernel(std::move(kernel));\n}()";
}

}  // namespace

int check_body(const BodyOptions& body, const LibraryOptions& options) {
  Example example;
  try {
    example = make_example(body, options);
  } catch (const std::invalid_argument& wrong) {
    report(wrong);
    return kWrongUsage;
  }
  const BodyKernel kernel(example.kernel);
  fmt::print(stderr, "{}", kernel.check(example.inputs, example.dispatch));

  const auto& [output, embed, depfile] = body.build;
  if (output.empty()) return kSuccess;
  std::vector<std::filesystem::path> inputs =
      Library::from_source(kernel.source(example.inputs, example.dispatch), options)
          .included_files();
  inputs.push_back(body.source);
  if (!body.header.empty()) inputs.push_back(body.header);
  check_outputs(body.build, inputs);
  if (!depfile.empty()) replace_file(depfile, dependency_rule(output, inputs));
  replace_file(output, embedding_source("BodyKernel", embed, spell(example.kernel)));
  return kSuccess;
}

}  // namespace ingot::cli
