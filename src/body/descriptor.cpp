#include "body/descriptor.hpp"

#include <algorithm>
#include <array>
#include <set>
#include <string_view>

#include "support/fail.hpp"

namespace ingot::detail {
namespace {

/// The reserved words that someone might pick as a name. The compiler refuses the others.
constexpr auto kKeywords = std::to_array<std::string_view>(
    {"auto",     "bfloat",  "bool",   "case",        "char",     "class",    "const",
     "constant", "default", "device", "double",      "false",    "float",    "half",
     "int",      "kernel",  "long",   "new",         "operator", "short",    "signed",
     "template", "this",    "thread", "threadgroup", "true",     "unsigned", "void"});

bool is_identifier(std::string_view name) {
  const auto is_letter = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
  };
  return !name.empty() && is_letter(name.front()) &&
         std::ranges::all_of(name, [&](char c) { return is_letter(c) || (c >= '0' && c <= '9'); });
}

void check_names(const BodyKernelDescriptor& kernel) {
  std::set<std::string_view> seen;
  const auto check = [&](std::string_view role, std::string_view name) {
    if (!is_identifier(name)) {
      fail(ErrorKind::invalid_kernel, "kernel '{}': the {} name '{}' is not an identifier",
           kernel.name, role, name);
    }
    if (std::ranges::find(kKeywords, name) != kKeywords.end()) {
      fail(ErrorKind::invalid_kernel, "kernel '{}': the {} name '{}' is a reserved word",
           kernel.name, role, name);
    }
    if (!seen.insert(name).second) {
      fail(ErrorKind::invalid_kernel, "kernel '{}': the name '{}' is declared twice", kernel.name,
           name);
    }
  };
  for (const BodyInput& input : kernel.inputs) check("input", input.name);
  for (const BodyOutput& output : kernel.outputs) check("output", output.name);
  for (const TemplateParameter& parameter : kernel.templates) check("template", parameter.name);
}

void check_constraint(const BodyKernelDescriptor& kernel, std::string_view argument,
                      const DTypeConstraint& constraint) {
  const auto* wanted = std::get_if<TemplateDType>(&constraint);
  if (wanted == nullptr) return;
  const auto found =
      std::ranges::find(kernel.templates, wanted->parameter, &TemplateParameter::name);
  if (found == kernel.templates.end() || found->kind != TemplateKind::dtype) {
    fail(ErrorKind::invalid_kernel,
         "kernel '{}': '{}' takes its dtype from '{}', which is not a dtype template parameter",
         kernel.name, argument, wanted->parameter);
  }
}

}  // namespace

void check_descriptor(const BodyKernelDescriptor& kernel) {
  // The generated function's name has a prefix, so this one may start with a digit.
  if (kernel.name.empty() || !is_identifier("_" + kernel.name)) {
    fail(ErrorKind::invalid_kernel, "the kernel name '{}' is not an identifier", kernel.name);
  }
  if (kernel.body.empty()) fail(ErrorKind::invalid_kernel, "kernel '{}' has no body", kernel.name);
  if (kernel.outputs.empty() && std::ranges::all_of(kernel.inputs, [](const BodyInput& input) {
        return input.access == InputAccess::read;
      })) {
    fail(ErrorKind::invalid_kernel, "kernel '{}' needs an output or an in-place input",
         kernel.name);
  }
  if (const int line = std::min(kernel.body_origin.line, kernel.header_origin.line); line < 1) {
    fail(ErrorKind::invalid_kernel, "kernel '{}': an origin is at line {}, but lines count from 1",
         kernel.name, line);
  }
  check_names(kernel);
  for (const BodyInput& input : kernel.inputs) check_constraint(kernel, input.name, input.dtype);
  for (const BodyOutput& output : kernel.outputs) {
    check_constraint(kernel, output.name, output.dtype);
  }
}

}  // namespace ingot::detail
