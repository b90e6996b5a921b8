#include "backends/metal/pipeline.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "support/digest.hpp"
#include "support/fail.hpp"

namespace ingot::backend::metal {
namespace {

using detail::fail;
using protocol::MetalJob;

struct ScalarType {
  DataType type;
  std::size_t bytes;
};

/// In the order of `protocol::Scalar`.
constexpr auto kScalarTypes = std::to_array<ScalarType>({
    {DataType::boolean, 1},
    {DataType::int8, 1},
    {DataType::uint8, 1},
    {DataType::int16, 2},
    {DataType::uint16, 2},
    {DataType::int32, 4},
    {DataType::uint32, 4},
    {DataType::int64, 8},
    {DataType::uint64, 8},
    {DataType::float16, 2},
    {DataType::float32, 4},
});

Object compile_options(const MetalJob& job) {
  Object options = create("MTLCompileOptions");
  library::set_language(options, job.language == protocol::Language::metal_3_2
                                     ? LanguageVersion::metal_3_2
                                     : LanguageVersion::metal_4_0);
  const bool is_fast = job.math == protocol::MathMode::fast;
  const bool is_safe = job.math == protocol::MathMode::safe;
  library::set_math_mode(options, is_fast   ? MathMode::fast
                                  : is_safe ? MathMode::safe
                                            : MathMode::relaxed);
  library::set_math_functions(options, is_fast ? MathFunctions::fast : MathFunctions::precise);
  // Other kernels are spared whatever that costs.
  logging::enable(options, job.text.find("os_log") != std::string::npos &&
                               job.text.find(".log") != std::string::npos);
  const Object macros = create("NSMutableDictionary");
  for (const std::string_view define : job.defines) {
    const std::size_t equals = define.find('=');
    ns::set_entry(macros,
                  make_string(equals == std::string_view::npos ? "1" : define.substr(equals + 1)),
                  make_string(define.substr(0, equals)));
  }
  library::set_macros(options, macros);
  return options;
}

Object constant_values(const MetalJob& job) {
  Object values = create("MTLFunctionConstantValues");
  for (const auto& [declared, bits] : job.constants) {
    const auto [scalar, bytes] = kScalarTypes.at(static_cast<std::size_t>(declared.scalar));
    std::array<std::byte, 4 * sizeof(std::uint64_t)> packed{};
    for (std::size_t i = 0; i < bits.size(); ++i)
      std::memcpy(&packed.at(i * bytes), &bits[i], bytes);
    const DataType type{static_cast<Count>(scalar) + declared.components - 1};
    library::set_constant(values, packed.data(), type, declared.index);
  }
  return values;
}

/// Metal may set the error to warnings, so only a null result is a failure.
Object or_refuse(Object result, Id error, const MetalJob& job) {
  if (result != nullptr) return result;
  fail(ErrorKind::compile_error, "Apple's compiler refused kernel '{}': {}", job.kernel,
       describe_error(error));
}

Size to_size(const protocol::Extent& extent) { return {extent[0], extent[1], extent[2]}; }

void dispatch(Id compute_encoder, const protocol::Geometry& geometry) {
  const auto& [threads, threadgroup, threadgroups] = geometry;
  bool is_whole = true;
  for (std::size_t axis = 0; axis < threads.size(); ++axis) {
    is_whole = is_whole && threads[axis] % threadgroup[axis] == 0;
  }
  if (is_whole) {
    encoder::dispatch_threadgroups(compute_encoder, to_size(threadgroups), to_size(threadgroup));
  } else {
    encoder::dispatch_threads(compute_encoder, to_size(threads), to_size(threadgroup));
  }
}

}  // namespace

Object Compiler::library_for(const MetalJob& job) {
  constexpr std::size_t kMostLibraries = 32;
  const std::string digest = detail::digest_parts(
      {job.text, fmt::format("{} {} {}", static_cast<int>(job.math), static_cast<int>(job.language),
                             fmt::join(job.defines, "\n"))});
  std::shared_ptr<Entry> entry;
  {
    const std::lock_guard lock(mutex_);
    const auto found = std::ranges::find(libraries_, digest, &Entry::digest);
    if (found == libraries_.end()) {
      libraries_.emplace_front(std::make_shared<Entry>())->digest = digest;
      if (libraries_.size() > kMostLibraries) libraries_.pop_back();
    } else {
      libraries_.splice(libraries_.begin(), libraries_, found);
    }
    entry = libraries_.front();
  }
  return entry->library.get([&] {
    Id error = nullptr;
    Object built =
        device::new_library(device_, make_string(job.text), compile_options(job), &error);
    return or_refuse(std::move(built), error, job);
  });
}

Object Compiler::build(const MetalJob& job) {
  Id error = nullptr;
  Object function = library::new_function(library_for(job), make_string(job.kernel),
                                          constant_values(job), &error);
  function = or_refuse(std::move(function), error, job);
  Object state = device::new_pipeline(device_, function, &error);
  return or_refuse(std::move(state), error, job);
}

Pipeline::Pipeline(Compiler& compiler, const protocol::Program& program) {
  const MetalJob job = protocol::decode_metal_job(program.code);
  for (const protocol::Binding& binding : program.bindings) {
    if (!binding.used || !binding.argument.tensor) continue;
    fail(ErrorKind::invalid_dispatch,
         "kernel '{}': only Metal 4's command queues can bind the tensor '{}'; on an Apple GPU, "
         "take "
         "a pointer and make an inline tensor of it",
         job.kernel, binding.argument.name);
  }
  state_ = compiler.build(job);
  max_threads_ = static_cast<std::uint32_t>(library::most_threads(state_));
}

void Pipeline::encode(Id compute_encoder, const Launch& launch, const Memory& memory,
                      Samplers& samplers, std::span<const MetalTexture* const> textures) const {
  encoder::set_pipeline(compute_encoder, state_);
  auto next_texture = textures.begin();
  for (const BoundArgument& argument : launch.arguments) {
    const Count index = argument.binding != nullptr ? argument.binding->argument.index : 0;
    Id texture = argument.texture != nullptr ? (*next_texture++)->object() : nullptr;
    switch (argument.kind) {
      case BoundArgument::Kind::buffer:
      case BoundArgument::Kind::tensor: {
        const Place place = memory.find(argument.address);
        encoder::set_buffer(compute_encoder, place.buffer, place.offset, index);
        break;
      }
      case BoundArgument::Kind::bytes:
        encoder::set_bytes(compute_encoder, &launch.argument_block[argument.binding->offset],
                           argument.size, index);
        break;
      case BoundArgument::Kind::threadgroup_memory:
        encoder::set_threadgroup_memory(compute_encoder, argument.size, index);
        break;
      case BoundArgument::Kind::texture:
        encoder::set_texture(compute_encoder, texture, index);
        break;
      case BoundArgument::Kind::sampler:
        encoder::set_sampler(compute_encoder, samplers.state_for(argument.address), index);
        break;
      case BoundArgument::Kind::indirect:
        encoder::use(compute_encoder,
                     texture != nullptr ? texture : memory.find(argument.address).buffer,
                     argument.is_written ? ResourceUsage::read_and_write : ResourceUsage::read);
        break;
    }
  }
  dispatch(compute_encoder, launch.geometry);
}

}  // namespace ingot::backend::metal
