#include "kernels/translation_unit.hpp"

#include <algorithm>
#include <utility>

#include "kernels/compiler_client.hpp"
#include "kernels/precompiled/portable_source.hpp"
#include "kernels/precompiled/targets.hpp"
#include "support/fail.hpp"

namespace ingot::detail {
namespace {

ArgumentKind to_kind(protocol::ArgumentKind kind) {
  switch (kind) {
    case protocol::ArgumentKind::device: return ArgumentKind::device;
    case protocol::ArgumentKind::constant: return ArgumentKind::constant;
    case protocol::ArgumentKind::threadgroup: return ArgumentKind::threadgroup;
    case protocol::ArgumentKind::builtin: return ArgumentKind::builtin;
    case protocol::ArgumentKind::texture: return ArgumentKind::texture;
    case protocol::ArgumentKind::sampler: return ArgumentKind::sampler;
    case protocol::ArgumentKind::tensor: return ArgumentKind::tensor;
  }
  fail(ErrorKind::internal, "the compiler reported an unknown kind of argument");
}

ArgumentInfo to_info(const protocol::Argument& argument) {
  const auto& texture = argument.texture;
  const auto& tensor = argument.tensor;
  std::vector<MemberInfo> members;
  members.reserve(argument.members.size());
  for (const auto& [id, count, offset, stride] : argument.members) {
    members.push_back({id, count, offset, stride});
  }
  return {
      .name = argument.name,
      .type = argument.type,
      .kind = to_kind(argument.kind),
      .builtin = argument.builtin,
      .index = argument.index < 0 ? std::nullopt : std::optional<std::uint32_t>(argument.index),
      .optional = argument.optional,
      .writable = argument.writable,
      .reference = argument.reference,
      .element_bytes = argument.element_bytes,
      .alignment = argument.alignment,
      .scalar = argument.scalar ? std::optional(to_dtype(*argument.scalar)) : std::nullopt,
      .texture_type = texture ? std::optional(texture->type) : std::nullopt,
      .texture_access = texture ? std::optional(texture->access) : std::nullopt,
      .tensor_rank = tensor ? std::optional<std::uint32_t>(tensor->extents.size()) : std::nullopt,
      .members = std::move(members)};
}

std::vector<ConstantInfo> to_info(const std::vector<protocol::Constant>& constants) {
  std::vector<ConstantInfo> infos;
  infos.reserve(constants.size());
  for (const protocol::Constant& constant : constants) {
    infos.push_back(
        {constant.name, constant.index, {to_dtype(constant.scalar), constant.components}});
  }
  return infos;
}

}  // namespace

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
    case protocol::Scalar::bfloat16: return DType::bfloat16;
  }
  fail(ErrorKind::internal, "the compiler reported an unknown scalar type");
}

ConstantBits mentioned_by(const protocol::Kernel& kernel, const ConstantBits& values) {
  ConstantBits mentioned;
  for (const std::uint32_t index : kernel.constants) {
    if (const auto found = values.find(index); found != values.end()) mentioned.insert(*found);
  }
  return mentioned;
}

std::vector<protocol::ConstantValue> to_protocol(const ConstantBits& values) {
  std::vector<protocol::ConstantValue> list;
  for (const auto& [index, bits] : values) list.push_back({index, bits});
  return list;
}

TranslationUnit::TranslationUnit(protocol::Source source) {
  contents_.source = std::move(source);
  protocol::Response index = ask_compiler(request(protocol::Action::index, "", {}));
  contents_.source.includes = std::move(index.includes);
  contents_.kernel_names = std::move(index.kernel_names);
  contents_.constants = std::move(index.constants);
  constants_ = to_info(contents_.constants);
}

TranslationUnit::TranslationUnit(protocol::Source source, std::string kernel) {
  contents_.source = std::move(source);
  contents_.kernel_names = {std::move(kernel)};
}

TranslationUnit::TranslationUnit(protocol::Archive archive)
    : contents_(std::move(archive)), precompiled_(true), constants_(to_info(contents_.constants)) {
  if (contents_.calling_convention != protocol::kCallingConvention) contents_.functions.clear();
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
  protocol::Response response = reflection_of(kernel, values);
  Reflection reflection{{}, std::move(response.diagnostics)};
  for (const protocol::Kernel& found : response.kernels) {
    reflection.kernels.push_back(describe(found));
  }
  return reflection;
}

Analysis TranslationUnit::analyze(const std::string& kernel, const ConstantBits& values) const {
  // The passes for Apple's GPUs find this out, and do little else.
  protocol::Request analysis = request(protocol::Action::compile, kernel, values);
  analysis.target.architecture = protocol::Architecture::metal;
  analysis.output = protocol::Output::nothing;
  protocol::Response response = ask_compiler(std::move(analysis));
  const protocol::Program& program = response.program;
  KernelUsage usage{{}, program.static_threadgroup_bytes, program.max_threads};
  for (const protocol::Binding& binding : program.bindings) {
    if (binding.is_descriptor() && binding.argument.kind != protocol::ArgumentKind::sampler) {
      // A kernel that asks a texture or a tensor only for its size still uses it.
      usage.arguments.back().used |= binding.used;
    } else {
      usage.arguments.push_back({to_info(binding.argument), binding.used, binding.written});
    }
  }
  return {std::move(usage), std::move(response.parsed)};
}

Compiled TranslationUnit::compile(const std::string& kernel, const ConstantBits& values,
                                  protocol::Target target, const protocol::Insight& insight,
                                  const Analysis* analysis) const {
  const bool is_plain = !target.checked && insight == protocol::Insight();
  if (const protocol::StoredFunction* stored = find_stored(kernel, values);
      stored != nullptr && is_plain) {
    if (const auto* best = best_program(stored->programs, target)) return {*best};
  }
  protocol::Request compilation = request(protocol::Action::compile, kernel, values);
  if (analysis != nullptr && !analysis->parsed.bitcode.empty() && is_plain &&
      target.architecture != protocol::Architecture::metal) {
    compilation.parsed = analysis->parsed;
    compilation.source = {};
    compilation.source.path = name();
  }
  compilation.target = std::move(target);
  compilation.insight = insight;
  try {
    protocol::Response response = ask_compiler(compilation);
    return {{compilation.target, std::move(response.program)}, std::move(response.commentary)};
  } catch (const Error& error) {
    if (!precompiled_ || !is_plain || error.kind() != ErrorKind::compiler_failure) {
      throw;
    }
    fail(error.kind(),
         "{} was not precompiled for kernel '{}' on this device with these function constants, and "
         "{}",
         name(), kernel, error.what());
  }
}

TranslationUnit TranslationUnit::without_local_paths() const {
  TranslationUnit unit(detail::without_local_paths(contents_.source), "");
  unit.contents_.kernel_names = contents_.kernel_names;
  unit.contents_.constants = contents_.constants;
  unit.constants_ = constants_;
  // Its warnings are this one's, under other names.
  unit.warnings_ = nullptr;
  return unit;
}

protocol::Archive TranslationUnit::archive_without_code() const {
  protocol::Response checked = reflection_of("", {});
  return {.source = contents_.source,
          .kernel_names = contents_.kernel_names,
          .constants = contents_.constants,
          .kernels = std::move(checked.kernels),
          .warnings = std::move(checked.diagnostics),
          .calling_convention = protocol::kCallingConvention,
          .functions = {}};
}

const protocol::StoredFunction* TranslationUnit::find_stored(const std::string& kernel,
                                                             const ConstantBits& values) const {
  for (const protocol::StoredFunction& function : contents_.functions) {
    if (function.kernel.name != kernel) continue;
    ConstantBits stored;
    for (const auto& [index, bits] : function.constants) stored[index] = bits;
    if (stored == mentioned_by(function.kernel, values)) return &function;
  }
  return nullptr;
}

protocol::Response TranslationUnit::reflection_of(const std::string& kernel,
                                                  const ConstantBits& values) const {
  protocol::Response known;
  if (const protocol::StoredFunction* stored = find_stored(kernel, values)) {
    known.kernels = {stored->kernel};
    return known;
  }
  // The release that stored the library may have lacked a feature that the kernel needs.
  const bool is_described =
      kernel.empty() || std::ranges::count(contents_.kernels, kernel, &protocol::Kernel::name) != 0;
  if (!precompiled_ || !values.empty() || !is_described) {
    return ask_compiler(request(protocol::Action::reflect, kernel, values));
  }
  known.diagnostics = contents_.warnings;
  for (const protocol::Kernel& described : contents_.kernels) {
    if (kernel.empty() || described.name == kernel) known.kernels.push_back(described);
  }
  return known;
}

protocol::Request TranslationUnit::request(protocol::Action action, const std::string& kernel,
                                           const ConstantBits& values) const {
  protocol::Request result;
  result.action = action;
  result.source = contents_.source;
  result.kernel = kernel;
  result.constants = to_protocol(values);
  return result;
}

protocol::Response TranslationUnit::ask_compiler(protocol::Request request) const {
  protocol::Response response = run_compiler(std::move(request));
  if (warnings_) warnings_->report(response.diagnostics);
  return response;
}

KernelInfo TranslationUnit::describe(const protocol::Kernel& kernel) const {
  KernelInfo info{kernel.name, {}, {}, kernel.max_threads};
  for (const protocol::Argument& argument : kernel.arguments) {
    info.arguments.push_back(to_info(argument));
  }
  for (const ConstantInfo& constant : constants_) {
    if (std::ranges::count(kernel.constants, constant.index) != 0) {
      info.constants.emplace_back(constant).optional =
          std::ranges::count(kernel.optional_constants, constant.index) != 0;
    }
  }
  return info;
}

}  // namespace ingot::detail
