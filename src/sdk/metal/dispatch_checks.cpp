#include "sdk/metal/dispatch_checks.hpp"

#include "sdk/metal/platform.hpp"

namespace ingot::sdk {
namespace {

constexpr std::size_t kMostThreadgroupBytes = 32768;

std::string describe_slot(const Function& function, const ArgumentInfo& argument) {
  std::string_view kind = "buffer";
  if (argument.kind == ArgumentKind::threadgroup) kind = "threadgroup memory";
  if (argument.kind == ArgumentKind::texture) kind = "texture";
  if (argument.kind == ArgumentKind::sampler) kind = "sampler";
  return fmt::format("kernel '{}' ('{}', {} {})", function.name(), argument.name, kind,
                     argument.index.value_or(0));
}

void check_room(const std::string& slot, const ArgumentInfo& argument, std::size_t bytes) {
  expect(bytes >= argument.element_bytes, "{} needs {} bytes, but only {} are bound", slot,
         argument.element_bytes, bytes);
}

Access check_buffer(const std::string& slot, const ArgumentUsage& usage, const Place& place) {
  const ArgumentInfo& argument = usage.argument;
  check_room(slot, argument, place.memory->size() - std::min(place.offset, place.memory->size()));
  expect(place.offset % argument.alignment == 0,
         "{} is bound at offset {}, which is not a multiple of {}", slot, place.offset,
         argument.alignment);
  Access access = access_to(place, usage.written, slot);
  access.certain_bytes = std::max(argument.element_bytes, 1U);
  access.is_exact = argument.reference;
  access.is_atomic = argument.type.find("atomic") != std::string::npos;
  return access;
}

Access check_texture(const std::string& slot, const ArgumentUsage& usage, const Image& image) {
  const TextureAccess access = usage.argument.texture_access.value_or(TextureAccess::read);
  expect(access == TextureAccess::write || image.may_be_read,
         "{} reads a texture without MTLTextureUsageShaderRead", slot);
  expect(access < TextureAccess::write || image.may_be_written,
         "{} writes a texture without MTLTextureUsageShaderWrite", slot);
  const TextureType type = image.texture.descriptor().type;
  expect(usage.argument.texture_type == type, "{} has the type {}, but is given a {}", slot,
         usage.argument.type, to_string(type));
  return access_to(image, usage.written, slot);
}

}  // namespace

std::vector<Access> check_dispatch(const DispatchStep& step, std::span<const Binding> bindings) {
  const KernelUsage& kernel = step.function.usage();
  std::vector<Access> accesses;
  std::size_t threadgroup_bytes = kernel.static_threadgroup_bytes;
  for (std::size_t position = 0; position < bindings.size(); ++position) {
    const ArgumentUsage& usage = kernel.arguments[position];
    if (!usage.used) continue;
    const Binding& binding = bindings[position];
    const std::string slot = describe_slot(step.function, usage.argument);
    if (const auto* place = std::get_if<Place>(&binding)) {
      accesses.push_back(check_buffer(slot, usage, *place));
    } else if (const auto* image = std::get_if<std::shared_ptr<const Image>>(&binding)) {
      accesses.push_back(check_texture(slot, usage, **image));
    } else if (const auto* bytes = std::get_if<InlineBytes>(&binding)) {
      check_room(slot, usage.argument, bytes->size);
      expect(!usage.written, "{} is written, so it needs a buffer and not setBytes", slot);
    } else if (const auto* length = std::get_if<ThreadgroupLength>(&binding)) {
      threadgroup_bytes += length->bytes;
    } else {
      expect(std::holds_alternative<Sampler>(binding), "{} is missing: nothing is bound", slot);
    }
  }
  expect(threadgroup_bytes <= kMostThreadgroupBytes,
         "kernel '{}' has {} bytes of threadgroup memory, above the limit of {}",
         step.function.name(), threadgroup_bytes, kMostThreadgroupBytes);
  if (const auto* counts = std::get_if<Place>(&step.grid)) {
    Access& access = accesses.emplace_back(access_to(
        *counts, false, fmt::format("the indirect dispatch of kernel '{}'", step.function.name())));
    access.certain_bytes = 3 * sizeof(std::uint32_t);
    access.is_exact = true;
  }
  return accesses;
}

}  // namespace ingot::sdk
