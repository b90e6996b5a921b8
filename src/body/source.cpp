#include "body/source.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <string_view>
#include <utility>

#include "protocol/checks.hpp"
#include "protocol/launch.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

using Role = Parameter::Role;

struct Attribute {
  std::string_view type;
  std::string_view name;
};

constexpr auto kAttributes = std::to_array<Attribute>({
    {"uint3", "thread_position_in_grid"},
    {"uint3", "thread_position_in_threadgroup"},
    {"uint3", "threadgroup_position_in_grid"},
    {"uint3", "threads_per_grid"},
    {"uint3", "threads_per_threadgroup"},
    {"uint3", "dispatch_threads_per_threadgroup"},
    {"uint3", "threadgroups_per_grid"},
    {"uint3", "grid_origin"},
    {"uint3", "grid_size"},
    {"uint", "thread_index_in_threadgroup"},
    {"uint", "thread_index_in_simdgroup"},
    {"uint", "thread_index_in_quadgroup"},
    {"uint", "simdgroup_index_in_threadgroup"},
    {"uint", "quadgroup_index_in_threadgroup"},
    {"uint", "simdgroups_per_threadgroup"},
    {"uint", "quadgroups_per_threadgroup"},
    {"uint", "dispatch_simdgroups_per_threadgroup"},
    {"uint", "dispatch_quadgroups_per_threadgroup"},
    {"uint", "threads_per_simdgroup"},
    {"uint", "thread_execution_width"},
});

std::string type_name(DType dtype) {
  size_of(dtype);  // Refuses a value that is no dtype.
  if (dtype == DType::boolean) return "bool";
  if (dtype == DType::float32) return "float";
  return fmt::format("{}_t", to_string(dtype));
}

std::string writable_pointer(DType dtype, bool atomic) {
  return atomic ? fmt::format("device atomic<{}>*", type_name(dtype))
                : fmt::format("device {}*", type_name(dtype));
}

std::string declared_type(InputType input) {
  switch (input.passing) {
    case Passing::scalar: return fmt::format("const constant {}&", type_name(input.dtype));
    case Passing::small: return fmt::format("const constant {}*", type_name(input.dtype));
    case Passing::large: return fmt::format("const device {}*", type_name(input.dtype));
    default: return writable_pointer(input.dtype, input.passing == Passing::atomic);
  }
}

/// Whether to generate a parameter of this name. Any substring counts, as in MLX, but a name that
/// the descriptor declares keeps its meaning.
bool is_wanted(const BodyKernelDescriptor& kernel, std::string_view name) {
  const auto declares = [&](const auto& list) {
    return std::ranges::any_of(list, [&](const auto& entry) { return entry.name == name; });
  };
  return kernel.body.find(name) != std::string::npos && !declares(kernel.inputs) &&
         !declares(kernel.outputs) && !declares(kernel.templates);
}

struct ParameterList {
  std::vector<std::string> declarations;
  std::vector<Parameter> buffers;

  void add_buffer(std::string_view type, std::string_view name, Parameter parameter) {
    declarations.push_back(fmt::format("{} {} [[buffer({})]]", type, name, buffers.size()));
    buffers.push_back(parameter);
  }
};

ParameterList list_parameters(const BodyKernelDescriptor& kernel, const Signature& signature) {
  ParameterList list;
  for (std::size_t index = 0; index < kernel.inputs.size(); ++index) {
    const std::string& name = kernel.inputs[index].name;
    list.add_buffer(declared_type(signature.inputs[index]), name, {Role::input, index});
    if (signature.inputs[index].passing == Passing::scalar) continue;
    const auto add_extra = [&](std::string_view type, const std::string& extra, Role role) {
      if (is_wanted(kernel, extra)) list.add_buffer(type, extra, {role, index});
    };
    add_extra("const constant int*", name + "_shape", Role::shape);
    add_extra("const constant int64_t*", name + "_strides", Role::strides);
    add_extra("const constant int&", name + "_ndim", Role::ndim);
  }
  for (std::size_t index = 0; index < kernel.outputs.size(); ++index) {
    list.add_buffer(writable_pointer(signature.outputs[index], kernel.atomic_outputs),
                    kernel.outputs[index].name, {Role::output, index});
  }
  if (list.buffers.size() > protocol::kBufferSlots) {
    fail(ErrorKind::limit_exceeded,
         "kernel '{}' needs {} buffers for its arrays and their shapes, strides and ranks, but "
         "Metal has {} slots",
         kernel.name, list.buffers.size(), protocol::kBufferSlots);
  }
  for (const auto& [type, name] : kAttributes) {
    if (is_wanted(kernel, name))
      list.declarations.push_back(fmt::format("{0} {1} [[{1}]]", type, name));
  }
  return list;
}

struct TemplateText {
  std::string head;           ///< Goes before the kernel.
  std::string instantiation;  ///< Goes after it.
};

TemplateText spell_templates(const BodyKernelDescriptor& kernel, const Signature& signature,
                             std::string_view function) {
  if (kernel.templates.empty()) return {};
  std::vector<std::string> parameters;
  std::vector<std::string> arguments;
  for (std::size_t index = 0; index < kernel.templates.size(); ++index) {
    const std::string& name = kernel.templates[index].name;
    const auto& value = signature.templates[index];
    if (const int* number = std::get_if<int>(&value)) {
      parameters.push_back("int " + name);
      arguments.push_back(std::to_string(*number));
    } else if (const bool* flag = std::get_if<bool>(&value)) {
      parameters.push_back("bool " + name);
      arguments.emplace_back(*flag ? "true" : "false");
    } else {
      parameters.push_back("typename " + name);
      arguments.push_back(type_name(std::get<DType>(value)));
    }
  }
  const std::string instance = fmt::format("{}<{}>", function, fmt::join(arguments, ", "));
  return {fmt::format("template <{}>\n", fmt::join(parameters, ", ")),
          fmt::format("template [[host_name(\"{0}\")]] [[kernel]] decltype({1}) {1};\n", function,
                      instance)};
}

std::string line_directive(std::int64_t line, std::string_view file) {
  std::string quoted;
  for (const char c : file) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = byte >= ' ' && byte <= '~' && c != '"' && c != '\\';
    quoted += plain ? std::string(1, c) : fmt::format("\\{:03o}", byte);
  }
  return fmt::format("#line {} \"{}\"\n", line, quoted);
}

/// Appends the user's text under its own file name and line numbers.
void append_quoted(std::string& source, const BodyKernelDescriptor& kernel, std::string_view text,
                   const SourceOrigin& origin, std::string_view extension) {
  if (constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
      text.starts_with(kByteOrderMark)) {
    text.remove_prefix(kByteOrderMark.size());
  }
  source += line_directive(
      origin.line, origin.file.empty() ? kernel.name + std::string(extension) : origin.file);
  source += text;
  // A last line that ends in a backslash swallows the next, so that one is left empty.
  source += text.ends_with('\n') ? "\n" : "\n\n";
  source += line_directive(std::ranges::count(source, '\n') + 2, generated_file_name(kernel));
}

}  // namespace

std::string generated_file_name(const BodyKernelDescriptor& kernel) {
  return kernel.name + ".generated.metal";
}

GeneratedSource generate_source(const BodyKernelDescriptor& kernel, const Signature& signature) {
  // The prefix lets a kernel be named after a function that it calls.
  std::string function = std::string(protocol::kBodyKernelPrefix) + kernel.name;
  ParameterList list = list_parameters(kernel, signature);
  const TemplateText templates = spell_templates(kernel, signature, function);

  const bool updates_views =
      !kernel.row_contiguous && std::ranges::any_of(kernel.inputs, [](const BodyInput& input) {
        return input.access != InputAccess::read;
      });
  std::string text = updates_views ? "#define __INGOT_SIGNED_OFFSETS\n" : "";
  text += "#include <metal_stdlib>\n#include <ingot/body_kernel.h>\n";
  if (!kernel.header.empty()) {
    append_quoted(text, kernel, kernel.header, kernel.header_origin, ".header");
  }
  text += fmt::format("{}[[kernel]] void {}(\n    {}) {{\n", templates.head, function,
                      fmt::join(list.declarations, ",\n    "));
  append_quoted(text, kernel, kernel.body, kernel.body_origin, ".body");
  text += "}\n" + templates.instantiation;
  return {std::move(text), std::move(function), std::move(list.buffers)};
}

}  // namespace ingot::detail
