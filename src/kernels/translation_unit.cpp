#include "kernels/translation_unit.hpp"

#include <algorithm>
#include <utility>

#include "kernels/compiler_client.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

DType to_dtype(protocol::Scalar scalar) {
  switch (scalar) {
    case protocol::Scalar::boolean: return DType::boolean;
    case protocol::Scalar::int8: return DType::int8;
    case protocol::Scalar::uint8: return DType::uint8;
    case protocol::Scalar::int16: return DType::int16;
    case protocol::Scalar::uint16: return DType::uint16;
    case protocol::Scalar::int32: return DType::int32;
    case protocol::Scalar::uint32: return DType::uint32;
    case protocol::Scalar::int64: return DType::int64;
    case protocol::Scalar::uint64: return DType::uint64;
    case protocol::Scalar::float16: return DType::float16;
    case protocol::Scalar::float32: return DType::float32;
  }
  fail(ErrorKind::internal, "the compiler reported an unknown scalar type");
}

ArgumentKind to_kind(protocol::ArgumentKind kind) {
  switch (kind) {
    case protocol::ArgumentKind::device: return ArgumentKind::device;
    case protocol::ArgumentKind::constant: return ArgumentKind::constant;
    case protocol::ArgumentKind::threadgroup: return ArgumentKind::threadgroup;
    case protocol::ArgumentKind::builtin: return ArgumentKind::builtin;
  }
  fail(ErrorKind::internal, "the compiler reported an unknown kind of argument");
}

ArgumentInfo to_info(const protocol::Argument& argument) {
  return {.name = argument.name,
          .type = argument.type,
          .kind = to_kind(argument.kind),
          .builtin = argument.builtin,
          .index = argument.index < 0 ? std::nullopt : std::optional<std::uint32_t>(argument.index),
          .optional = argument.optional,
          .writable = argument.writable,
          .reference = argument.reference,
          .element_bytes = argument.element_bytes,
          .alignment = argument.alignment};
}

}  // namespace

TranslationUnit::TranslationUnit(protocol::Source source) : source_(std::move(source)) {
  protocol::Response index = run_compiler(request(protocol::Action::index, "", {}));
  source_.includes = std::move(index.includes);
  kernel_names_ = std::move(index.kernel_names);
  for (const protocol::Constant& constant : index.constants) {
    constants_.push_back(
        {constant.name, constant.index, {to_dtype(constant.scalar), constant.components}});
  }
}

ConstantBits TranslationUnit::resolve(const FunctionConstants& values) const {
  ConstantBits resolved;
  for (const ConstantInfo& constant : constants_) {
    const ConstantValue* value = values.find(constant.index, constant.name);
    if (value == nullptr) continue;
    if (value->type() != constant.type) {
      fail(ErrorKind::invalid_constant,
           "function constant '{}' (index {}) has type {}, but its value has type {}",
           constant.name, constant.index, to_string(constant.type), to_string(value->type()));
    }
    resolved[constant.index].assign(value->bits().begin(), value->bits().end());
  }
  return resolved;
}

Reflection TranslationUnit::reflect(const std::string& kernel, const ConstantBits& values) const {
  protocol::Response response = run_compiler(request(protocol::Action::reflect, kernel, values));
  Reflection reflection{{}, std::move(response.diagnostics)};
  for (const protocol::Kernel& found : response.kernels) {
    reflection.kernels.push_back(describe(found));
  }
  return reflection;
}

protocol::Program TranslationUnit::compile(const std::string& kernel, const ConstantBits& values,
                                           protocol::Target target) const {
  protocol::Request compilation = request(protocol::Action::compile, kernel, values);
  compilation.target = std::move(target);
  return run_compiler(compilation).program;
}

protocol::Request TranslationUnit::request(protocol::Action action, const std::string& kernel,
                                           const ConstantBits& values) const {
  protocol::Request result;
  result.action = action;
  result.source = source_;
  result.kernel = kernel;
  for (const auto& [index, bits] : values) result.constants.push_back({index, bits});
  return result;
}

KernelInfo TranslationUnit::describe(const protocol::Kernel& kernel) const {
  KernelInfo info{kernel.name, {}, {}, kernel.max_threads};
  for (const protocol::Argument& argument : kernel.arguments) {
    info.arguments.push_back(to_info(argument));
  }
  for (const ConstantInfo& constant : constants_) {
    if (std::ranges::count(kernel.constants, constant.index) != 0) {
      info.constants.push_back(constant);
    }
  }
  return info;
}

}  // namespace ingot::detail
